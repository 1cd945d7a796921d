// Brings a queue that has a working master into line with its rule. Each function gives one step, or none.
#pragma once

#include <optional>

#include "cluster/placement/node_loads.hpp"
#include "cluster/placement/placed_queue.hpp"

namespace warren::cluster {

// Whether a planned move may end on this node.
bool may_succeed(const PlacedQueue& queue, const Candidate& node, const Roster& roster);

// Tells the master to bring the node into sync, if it is not, and then to hand over to it.
PlacementChange name_successor(const PlacedQueue& queue, NodeId node, const Roster& roster, std::string reason);

// Names a successor for a master whose node is draining or is not in the policy's list. Cancels a move whose successor
// can no longer take over.
std::optional<PlacementChange> choose_successor(const PlacedQueue& queue, const Roster& roster, const NodeLoads& loads);

// Adds the mirrors that the rule wants. Removes another only when those are in sync, and the master has
// verified its own copy.
std::optional<PlacementChange> choose_mirrors(const PlacedQueue& queue, const Roster& roster, const NodeLoads& loads,
                                              Duration grace);

// Withdraws an operator's request to sync once it has been met.
std::optional<PlacementChange> end_sync(const PlacedQueue& queue, const Roster& roster);

}  // namespace warren::cluster
