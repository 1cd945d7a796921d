#include "cluster/placement/requests.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "cluster/placement/mirror_choice.hpp"
#include "cluster/placement/promotion.hpp"

namespace warren::cluster {
namespace {

Error refusal(std::string message) { return {ErrorCode::PreconditionFailed, std::move(message)}; }

NodeId idlest_successor(const PlacedQueue& queue, const Roster& roster, const NodeLoads& loads, RebalanceScope scope) {
  const bool may_copy = scope == RebalanceScope::All && !queue.exclusive && queue.rule.wanted(roster.voters()) == 1;
  NodeId best = queue.placement.master;
  for (const Candidate& node : roster.all()) {
    if (!may_succeed(queue, node, roster) || !(may_copy || in_sync(queue, node.id, roster))) continue;
    if (loads.masters(node.id) < loads.masters(best)) best = node.id;
  }
  return best;
}

std::string loss_warning(const PlacedQueue& queue, const Candidate& to, const Roster& roster) {
  std::vector<std::string> complete;
  std::vector<std::string> absent;
  for (const Candidate& node : roster.all()) {
    if (in_sync(queue, node.id, roster) || queue.placement.eligible_on(node.id)) complete.push_back(node.name);
    if (!node.usable() && queue.placement.includes(node.id)) absent.push_back(node.name);
  }
  const std::string loss =
      queue.placement.includes(to.id)
          ? fmt::format(
                "{} is not in sync. Confirmed messages that never reached it are lost, and some that were "
                "acknowledged may be delivered again.",
                to.name)
          : fmt::format("{} has no copy of the queue, so all its messages are lost.", to.name);
  const bool sets_aside = tracks_absent_copies(queue.durability, roster.level());
  const std::string_view fate = sets_aside ? "set aside for 'warren salvage'" : "discarded";
  if (!complete.empty()) {
    return fmt::format("{} Nothing is lost if you wait for {} instead; after this, the copy there is {}.", loss,
                       fmt::join(complete, " or "), fate);
  }
  if (absent.empty() || !sets_aside) return loss + " No complete copy is left.";
  return fmt::format("{} No complete copy is left, but {} may have some of them; after this, those are {}.", loss,
                     fmt::join(absent, " or "), fate);
}

}  // namespace

Result<std::optional<PlacementChange>> request_move(const PlacedQueue& queue, const Candidate& to,
                                                    const Roster& roster) {
  const Placement& placement = queue.placement;
  if (queue.exclusive) return refusal("an exclusive queue stays on the node of its connection");
  if (const std::string trouble = master_trouble(queue, roster); !trouble.empty()) {
    return refusal("the queue has no master to move: " + trouble);
  }
  std::optional<PlacementChange> change;
  if (to.id == placement.master) {
    if (!placement.successor) return change;
    change = next_change(queue, PlacementCause::MoveCancelled, placement.successor, "an operator called it off");
    change->next.successor = {};
    return change;
  }
  if (!to.usable()) return refusal(fmt::format("{} is not available", to.name));
  if (to.draining) return refusal(fmt::format("{} is drained: resume it first", to.name));
  if (!admits(queue.rule, to, roster)) return refusal(fmt::format("the queue's policy does not list {}", to.name));
  if (to.id != placement.successor) change = name_successor(queue, to.id, roster, "an operator asked for it");
  return change;
}

std::optional<PlacementChange> request_sync(const PlacedQueue& queue, const Roster& roster) {
  const auto filled = [&](NodeId mirror) { return in_sync(queue, mirror, roster); };
  if (queue.placement.sync_requested || std::ranges::all_of(queue.placement.mirrors, filled)) return std::nullopt;
  PlacementChange change = next_change(queue, PlacementCause::SyncRequested, {}, "an operator asked for it");
  change.next.sync_requested = true;
  return change;
}

std::optional<PlacementChange> cancel_sync(const PlacedQueue& queue, const Roster& roster) {
  if (!queue.placement.sync_requested) return std::nullopt;
  PlacementChange change = next_change(queue, PlacementCause::SyncEnded, {}, "an operator cancelled it");
  change.next.sync_requested = false;
  // A move that waited for this sync would wait for ever.
  if (!in_sync(queue, change.next.successor, roster)) change.next.successor = {};
  return change;
}

std::vector<PlacementChange> rebalance(std::span<const PlacedQueue> queues, const Roster& roster, NodeLoads loads,
                                       RebalanceScope scope) {
  std::map<QueueId, PlacementChange> moves;
  const auto move_some = [&](RebalanceScope among) {
    const std::size_t planned = moves.size();
    for (const PlacedQueue& queue : queues) {
      if (queue.placement.successor || moves.contains(queue.id) || !master_trouble(queue, roster).empty()) continue;
      const NodeId to = idlest_successor(queue, roster, loads, among);
      if (loads.masters(queue.placement.master) - loads.masters(to) < 2) continue;
      PlacementChange change = name_successor(queue, to, roster, "rebalancing");
      loads.remove(queue.placement);
      loads.add(change.next);
      moves.emplace(queue.id, std::move(change));
    }
    return moves.size() > planned;
  };
  // A move can open the way for a queue that was passed over. Each one narrows the spread, so this ends.
  for (bool moved = true; moved;) moved = move_some(RebalanceScope::Mirrored) || move_some(scope);

  std::vector<PlacementChange> changes;
  changes.reserve(moves.size());
  for (auto& [id, change] : moves) changes.push_back(std::move(change));
  return changes;
}

Result<ForcedPromotion> force_promotion(const PlacedQueue& queue, const Candidate* to, const Roster& roster,
                                        const NodeLoads& loads) {
  if (queue.exclusive) return refusal("an exclusive queue stays on the node of its connection");
  if (master_trouble(queue, roster).empty()) {
    return refusal(fmt::format("the queue has a working master on {}: move it instead, which loses nothing",
                               roster.name_of(queue.placement.master)));
  }
  if (const auto safe = promote_in_sync(queue, {}, roster, loads)) {
    return refusal(fmt::format("{} is in sync and is being promoted without loss", roster.name_of(safe->subject)));
  }
  if (const auto safe = promote_eligible(queue, {}, roster, loads)) {
    return refusal(fmt::format("{} has every confirmed message and is about to be promoted without loss",
                               roster.name_of(safe->subject)));
  }
  if (!to) to = best_stale_mirror(queue, roster, loads);
  if (!to) to = best_empty_node(queue, roster, loads);
  if (!to) return Error{ErrorCode::Unavailable, "no node is available"};
  if (!to->usable()) return refusal(fmt::format("{} is not available", to->name));
  return ForcedPromotion{promote_with_loss(queue, *to, roster, "an operator forced it"),
                         loss_warning(queue, *to, roster)};
}

}  // namespace warren::cluster
