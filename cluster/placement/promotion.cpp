#include "cluster/placement/promotion.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace warren::cluster {
namespace {

const Candidate* best_to_lead(const PlacedQueue& queue, const Roster& roster, const NodeLoads& loads, auto eligible) {
  const Placement& placement = queue.placement;
  const auto rank = [&](const Candidate& node) {
    // One that has not restarted still has its transient messages.
    const InSyncReplica* replica = placement.in_sync_on(node.id);
    return std::tuple(!replica || replica->boot != node.boot, node.draining, !admits(queue.rule, node, roster),
                      node.id != placement.successor, node.id != placement.master, loads.masters(node.id));
  };
  const Candidate* best = nullptr;
  for (const Candidate& node : roster.all()) {
    if (node.usable() && eligible(node) && (!best || rank(node) < rank(*best))) best = &node;
  }
  return best;
}

void crown(Placement& placement, const Candidate& node) {
  // Only a master that stopped in good order, and comes back itself, knows of every delivery.
  const bool resumes = !placement.master_boot && placement.master == node.id;
  placement.epoch = placement.epoch.next();
  if (!resumes) placement.redelivered_through = {placement.epoch, 0};
  placement.mirrors.push_back(placement.master);
  std::erase(placement.mirrors, node.id);
  placement.master = node.id;
  placement.master_boot = node.boot;
  if (placement.successor == node.id) placement.successor = {};
}

// Spares the new master a second of waiting for replicas that are known not to answer. The dead go first, so that
// those kept for the floor are complete.
void shed_absent(const PlacedQueue& queue, const Roster& roster, Placement& next) {
  const auto shed = [&](auto unwanted) {
    for (const InSyncReplica& replica : queue.placement.in_sync) {
      if (next.in_sync.size() <= queue.rule.floor(roster.voters())) return;
      if (replica.node != next.master && unwanted(replica)) std::erase(next.in_sync, replica);
    }
  };
  shed([&](const InSyncReplica& replica) { return !survives(queue, replica, roster); });
  shed([&](const InSyncReplica& replica) { return !roster.usable(replica.node); });
  shed([&](const InSyncReplica& replica) { return replica.node == queue.placement.master; });
}

}  // namespace

std::optional<PlacementChange> promote_in_sync(const PlacedQueue& queue, const std::string& reason,
                                               const Roster& roster, const NodeLoads& loads) {
  const Candidate* node =
      best_to_lead(queue, roster, loads, [&](const Candidate& each) { return in_sync(queue, each.id, roster); });
  if (!node) return std::nullopt;

  PlacementChange change = next_change(queue, PlacementCause::Promoted, node->id, reason);
  crown(change.next, *node);
  shed_absent(queue, roster, change.next);
  std::ranges::find(change.next.in_sync, node->id, &InSyncReplica::node)->boot = node->boot;
  return change;
}

std::optional<PlacementChange> promote_damaged(const PlacedQueue& queue, const Roster& roster) {
  const InSyncReplica* damaged = nullptr;
  for (const InSyncReplica& replica : queue.placement.in_sync) {
    if (survives(queue, replica, roster)) return std::nullopt;
    if (!replica.lost || !roster.usable(replica.node)) continue;
    if (queue.durability == Durability::Transient && roster.find(replica.node)->boot != replica.boot) continue;
    if (!damaged || replica.node == queue.placement.master) damaged = &replica;
  }
  if (!damaged) return std::nullopt;
  return promote_with_loss(queue, *roster.find(damaged->node), roster, "no undamaged copy was in sync");
}

std::optional<PlacementChange> recreate_empty(const PlacedQueue& queue, const Roster& roster, const NodeLoads& loads) {
  const auto holds = [&](const Candidate& node) { return queue.placement.includes(node.id); };
  if (std::ranges::any_of(roster.all(), holds)) return std::nullopt;
  const Candidate* node = best_empty_node(queue, roster, loads);
  if (!node) return std::nullopt;
  return promote_with_loss(queue, *node, roster, "every node that had a copy left the cluster, so it starts empty");
}

const Candidate* best_stale_mirror(const PlacedQueue& queue, const Roster& roster, const NodeLoads& loads) {
  return best_to_lead(queue, roster, loads, [&](const Candidate& node) { return queue.placement.includes(node.id); });
}

const Candidate* best_empty_node(const PlacedQueue& queue, const Roster& roster, const NodeLoads& loads) {
  return best_to_lead(queue, roster, loads, [](const Candidate&) { return true; });
}

PlacementChange promote_with_loss(const PlacedQueue& queue, const Candidate& node, const Roster& roster,
                                  std::string reason) {
  PlacementChange change = next_change(queue, PlacementCause::PromotedWithLoss, node.id, std::move(reason));
  Placement& next = change.next;
  crown(next, node);
  next.redelivered_through = {next.epoch, 0};
  next.in_sync = {{.node = node.id, .replica = ReplicaId{}, .boot = node.boot}};
  std::erase_if(next.mirrors, [&](NodeId mirror) { return !roster.find(mirror); });
  return change;
}

}  // namespace warren::cluster
