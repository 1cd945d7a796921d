// The ways in which a queue that has no master gets one, from the safe to the desperate.
#pragma once

#include <optional>
#include <string>

#include "cluster/placement/node_loads.hpp"
#include "cluster/placement/placed_queue.hpp"

namespace warren::cluster {

// Promotes an in-sync replica, which loses nothing.
std::optional<PlacementChange> promote_in_sync(const PlacedQueue& queue, const std::string& reason,
                                               const Roster& roster, const NodeLoads& loads);

// Promotes an eligible replica. No confirmed message is lost, but those that were settled while it was away come back.
std::optional<PlacementChange> promote_eligible(const PlacedQueue& queue, const std::string& reason,
                                                const Roster& roster, const NodeLoads& loads);

// When every in-sync replica is damaged or gone for good, a usable node with a damaged one. Otherwise null.
const Candidate* best_damaged_replica(const PlacedQueue& queue, const Roster& roster);

// The node fetches what the other copies can read, and then goes on with what it has.
PlacementChange promote_damaged(const PlacedQueue& queue, const Candidate& node, const Roster& roster);

// When every node that held a replica has left the cluster, the queue and its bindings go on without the messages.
std::optional<PlacementChange> recreate_empty(const PlacedQueue& queue, const Roster& roster, const NodeLoads& loads);

// A usable node that has some replica, or null.
const Candidate* best_stale_mirror(const PlacedQueue& queue, const Roster& roster, const NodeLoads& loads);

// The usable node that should lead a queue of which no node has anything, or null.
const Candidate* best_empty_node(const PlacedQueue& queue, const Roster& roster, const NodeLoads& loads);

// Whatever the node and the other usable ones hold becomes the queue. The remaining copies are forfeited.
PlacementChange promote_with_loss(const PlacedQueue& queue, const Candidate& node, const Roster& roster,
                                  std::string reason);

}  // namespace warren::cluster
