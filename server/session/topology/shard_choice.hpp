// Which shard serves a client that names a sharded exchange as if it were a queue.
#pragma once

#include <cstdint>
#include <vector>

#include "cluster/consensus/cluster_view.hpp"
#include "server/catalog/queue.hpp"
#include "server/queue/gateway.hpp"

namespace warren::server::session {

enum class ShardUse : std::uint8_t { Consume, Get };

// Chooses among this node's shards and those of nodes that are gone, which would otherwise never be consumed: the one
// with the fewest consumers, or for a get the fullest. `shards` is not empty.
void choose_shard(Gateway& gateway, ClientId client, const cluster::ClusterView& view, std::vector<QueuePtr> shards,
                  ShardUse use, Completion<QueuePtr> done);

}  // namespace warren::server::session
