// Where a new queue goes. Every node computes this as it applies the declare, so it depends on its arguments alone.
#pragma once

#include <cstdint>
#include <vector>

#include "cluster/consensus/cluster_view.hpp"
#include "cluster/placement/mirror_rule.hpp"
#include "cluster/placement/node_loads.hpp"
#include "cluster/placement/placement.hpp"
#include "cluster/storage/replica.hpp"

namespace warren::cluster {

struct NewQueue {
  Durability durability = Durability::Transient;
  bool exclusive = false;         // It stays on the client's node, whatever the rule says.
  NodeId client_node;             // Zero if there is no client: the node with the fewest masters stands in.
  std::vector<NodeId> available;  // As the proposer saw it.
  std::uint64_t seed = 0;         // Must differ from queue to queue.
};

// The nodes that a proposer should name as available.
std::vector<NodeId> nodes_open_to_queues(const ClusterView& view);

// `members` has a voter.
Placement initial_placement(const NewQueue& queue, const MirrorRule& rule, const std::vector<Member>& members,
                            const NodeLoads& loads);

}  // namespace warren::cluster
