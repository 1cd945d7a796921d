// A hash exchange under a policy with shards-per-node has that many queues on each node. Shards are only ever added:
// one that is no longer asked for may still hold messages, so an operator deletes it.
#pragma once

#include "server/catalog/records.hpp"

namespace warren::server {

class Editor;
struct Catalog;

inline constexpr std::int64_t max_shards_per_node = 256;

bool can_be_sharded(ExchangeType type);
std::int64_t shards_per_node(const FieldTable& definition);
std::string shard_name(std::string_view exchange, std::string_view node, std::int64_t index);

// Whether make_all_shards() would try to make any.
bool lacks_shards(const Catalog& catalog);
void make_all_shards(Editor& editor);

// Makes and binds the shards that the exchange lacks.
void make_shards(Editor& editor, Vhost& vhost, const Exchange& exchange);

// Whether the binding leads from an exchange to one of its own shards.
bool binds_a_shard(const Binding& binding);

}  // namespace warren::server
