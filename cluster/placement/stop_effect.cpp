#include "cluster/placement/stop_effect.hpp"

#include <algorithm>

namespace warren::cluster {

StopEffect effect_of_stopping(NodeId node, const PlacedQueue& queue, const Roster& roster) {
  if (!in_sync(queue, node, roster)) return StopEffect::None;
  const auto others = static_cast<std::size_t>(std::ranges::count_if(queue.placement.in_sync, [&](const auto& replica) {
    return replica.node != node && roster.usable(replica.node) && survives(queue, replica, roster);
  }));
  if (others == 0) {
    return queue.durability == Durability::Durable && !queue.exclusive ? StopEffect::Unavailable : StopEffect::Deleted;
  }
  if (others < queue.rule.effective_min_in_sync(roster.voters())) return StopEffect::ConfirmsWait;
  return others == 1 ? StopEffect::SingleCopy : StopEffect::None;
}

bool majority_without(NodeId node, const Roster& roster) {
  const auto others =
      std::ranges::count_if(roster.all(), [&](const Candidate& other) { return other.id != node && other.usable(); });
  return static_cast<std::size_t>(others) > roster.voters() / 2;
}

}  // namespace warren::cluster
