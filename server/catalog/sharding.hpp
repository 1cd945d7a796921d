// A hash exchange under a policy with shards-per-node has that many queues on each node. Shards are only ever added:
// one that is no longer asked for may still hold messages, so an operator deletes it.
#pragma once

#include "server/catalog/records.hpp"

namespace warren::server {

class Editor;

// Makes and binds the shards that the exchange lacks.
void make_shards(Editor& editor, Vhost& vhost, const Exchange& exchange);

// Whether the binding leads from an exchange to one of its own shards.
bool binds_a_shard(const Binding& binding);

}  // namespace warren::server
