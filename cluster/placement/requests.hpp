// What an operator may ask of a queue's placement, checked and turned into changes.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "cluster/placement/node_loads.hpp"
#include "cluster/placement/placed_queue.hpp"

namespace warren::cluster {

// The request_ functions return no change when there is nothing to do. A move to the present master cancels a move that
// is under way.
Result<std::optional<PlacementChange>> request_move(const PlacedQueue& queue, const Candidate& to,
                                                    const Roster& roster);
std::optional<PlacementChange> request_sync(const PlacedQueue& queue, const Roster& roster);
std::optional<PlacementChange> cancel_sync(const PlacedQueue& queue, const Roster& roster);

// Evens out the masters. It copies nothing: a queue moves only to a mirror that is in sync.
std::vector<PlacementChange> rebalance(std::span<const PlacedQueue> queues, const Roster& roster, NodeLoads loads);

struct ForcedPromotion {
  PlacementChange change;
  std::string warning;  // What may be lost.
};

// `to` may be null, for the best node there is.
Result<ForcedPromotion> force_promotion(const PlacedQueue& queue, const Candidate* to, const Roster& roster,
                                        const NodeLoads& loads);

}  // namespace warren::cluster
