#include "cluster/placement/planner.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "cluster/placement/mirror_choice.hpp"
#include "cluster/placement/promotion.hpp"

namespace warren::cluster {
namespace {

bool out_for(NodeId id, Duration span, const Roster& roster) {
  const Candidate* node = roster.find(id);
  return !node || (!node->usable() && node->absent_for >= span);
}

bool may_return(const PlacedQueue& queue, const Roster& roster, const AbsenceTimeouts& timeouts) {
  return std::ranges::any_of(queue.placement.in_sync, [&](const InSyncReplica& replica) {
    // A damaged replica counts: it is promoted with what it has.
    const Candidate* node = roster.find(replica.node);
    if (!node || node->boot != replica.boot) return false;
    return !out_for(node->id, node->dead ? timeouts.before_loss : timeouts.before_deleting, roster);
  });
}

bool accepts_loss(const PlacedQueue& queue) {
  const MirrorRule::Promote promote = queue.placement.master_boot ? queue.rule.on_failure : queue.rule.on_shutdown;
  return promote == MirrorRule::Promote::Always && !queue.exclusive;
}

bool all_given_up(const std::vector<InSyncReplica>& replicas, const PlacedQueue& queue, const Roster& roster,
                  const AbsenceTimeouts& timeouts) {
  return std::ranges::all_of(replicas, [&](const InSyncReplica& replica) {
    return !survives(queue, replica, roster) || out_for(replica.node, timeouts.before_loss, roster);
  });
}

bool waited_enough(const PlacedQueue& queue, const Roster& roster, const AbsenceTimeouts& timeouts) {
  return all_given_up(queue.placement.in_sync, queue, roster, timeouts) &&
         all_given_up(queue.placement.eligible, queue, roster, timeouts);
}

// Any other copy may have what a damaged one has lost, in sync or not. So the repair waits for all of them, unless the
// policy prefers to go on.
bool repair_must_wait(const PlacedQueue& queue, const Roster& roster, const AbsenceTimeouts& timeouts) {
  if (!tracks_absent_copies(queue.durability, roster.level())) return false;
  return std::ranges::any_of(roster.all(), [&](const Candidate& node) {
    if (node.usable() || !queue.placement.includes(node.id) || queue.placement.forfeited_on(node.id)) return false;
    return !accepts_loss(queue) || !out_for(node.id, timeouts.before_loss, roster);
  });
}

Plan plan_without_master(const PlacedQueue& queue, const std::string& trouble, const Roster& roster,
                         const NodeLoads& loads, const AbsenceTimeouts& timeouts) {
  const bool ephemeral = queue.durability == Durability::Transient || queue.exclusive;
  const bool abandoned = ephemeral && !may_return(queue, roster, timeouts);
  if (abandoned && queue.exclusive) return Abandoned{trouble};

  if (auto change = promote_in_sync(queue, trouble, roster, loads)) return std::move(*change);
  // An in-sync replica that is only restarting is worth waiting for, since it also knows what was settled.
  if (all_given_up(queue.placement.in_sync, queue, roster, timeouts)) {
    if (auto change = promote_eligible(queue, trouble, roster, loads)) return std::move(*change);
  }
  if (const Candidate* damaged = best_damaged_replica(queue, roster)) {
    if (repair_must_wait(queue, roster, timeouts)) return NoChange{};
    return promote_damaged(queue, *damaged, roster);
  }
  if (const Candidate* mirror = best_stale_mirror(queue, roster, loads); mirror && accepts_loss(queue)) {
    if (!waited_enough(queue, roster, timeouts)) return NoChange{};
    return promote_with_loss(queue, *mirror, roster,
                             trouble + ", and the policy promotes a mirror that is not in sync");
  }
  if (abandoned) return Abandoned{trouble};
  if (auto change = recreate_empty(queue, roster, loads)) return std::move(*change);
  return NoChange{};
}

}  // namespace

Plan plan(const PlacedQueue& queue, const Roster& roster, const NodeLoads& loads, const AbsenceTimeouts& timeouts) {
  if (const std::string trouble = master_trouble(queue, roster); !trouble.empty()) {
    return plan_without_master(queue, trouble, roster, loads, timeouts);
  }
  // A stopping master is handing over, and a change now would only make its compare-and-set fail.
  if (queue.exclusive || !roster.usable(queue.placement.master)) return NoChange{};
  // A master that has yet to compare its copy with the others may need any of them, so none is removed.
  if (queue.placement.check != MasterCheck::None) return NoChange{};

  std::optional<PlacementChange> change = choose_successor(queue, roster, loads);
  if (!change) change = choose_mirrors(queue, roster, loads, timeouts.before_replacing);
  if (!change) change = end_sync(queue, roster);
  if (!change) return NoChange{};
  return std::move(*change);
}

}  // namespace warren::cluster
