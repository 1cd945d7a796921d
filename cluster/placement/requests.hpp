// What an operator may ask of a queue's placement, checked and turned into changes.
#pragma once

#include <cstdint>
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

// Which queues a rebalance may move. An unmirrored queue must first be copied to its new node.
enum class RebalanceScope : std::uint8_t { Mirrored, All };

// Evens out the masters. A mirrored queue moves only to a mirror that is in sync. Those go first, as they copy nothing.
std::vector<PlacementChange> rebalance(std::span<const PlacedQueue> queues, const Roster& roster, NodeLoads loads,
                                       RebalanceScope scope = RebalanceScope::Mirrored);

struct ForcedPromotion {
  PlacementChange change;
  std::string warning;  // What may be lost.
};

// `to` may be null, for the best node there is.
Result<ForcedPromotion> force_promotion(const PlacedQueue& queue, const Candidate* to, const Roster& roster,
                                        const NodeLoads& loads);

}  // namespace warren::cluster
