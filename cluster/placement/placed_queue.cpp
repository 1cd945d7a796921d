#include "cluster/placement/placed_queue.hpp"

#include <algorithm>
#include <utility>

namespace warren::cluster {

bool survives(const PlacedQueue& queue, const InSyncReplica& replica, const Roster& roster) {
  const Candidate* node = roster.find(replica.node);
  return node && !replica.lost && (queue.durability == Durability::Durable || node->boot == replica.boot);
}

bool in_sync(const PlacedQueue& queue, NodeId node, const Roster& roster) {
  const InSyncReplica* replica = queue.placement.in_sync_on(node);
  return replica && survives(queue, *replica, roster);
}

bool tracks_absent_copies(Durability durability, FeatureLevel level) {
  return durability == Durability::Durable && level >= feature::absent_copies;
}

std::string master_trouble(const PlacedQueue& queue, const Roster& roster) {
  const Placement& placement = queue.placement;
  const Candidate* master = roster.find(placement.master);
  if (!master) return "the master's node left the cluster";
  if (!placement.master_boot) return master->name + " stopped";
  if (master->boot != placement.master_boot) return master->name + " restarted";
  if (!master->available) return master->name + " is unavailable";
  if (!in_sync(queue, master->id, roster)) return "the copy on " + master->name + " is damaged";
  return {};
}

bool admits(const MirrorRule& rule, const Candidate& node, const Roster& roster) {
  if (rule.mode != MirrorRule::Mode::Nodes || rule.lists(node.name)) return true;
  return std::ranges::none_of(roster.all(), [&](const Candidate& other) { return rule.lists(other.name); });
}

PlacementChange next_change(const PlacedQueue& queue, PlacementCause cause, NodeId subject, std::string reason) {
  return PlacementChange::after(queue.id, queue.placement, cause, subject, std::move(reason));
}

}  // namespace warren::cluster
