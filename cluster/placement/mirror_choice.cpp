#include "cluster/placement/mirror_choice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "cluster/placement/zones.hpp"

namespace warren::cluster {
namespace {

// A node's claim to one of a fixed number of replicas, the strongest first.
enum class Claim : std::uint8_t { Successor, Master, InSync, Mirror, Newcomer, LongAbsent, Absent };

bool long_absent(const Candidate& node, Duration grace) { return !node.usable() && node.absent_for >= grace; }

Claim claim_of(const Candidate& node, const PlacedQueue& queue, const Roster& roster, Duration grace) {
  const Placement& placement = queue.placement;
  if (node.id == placement.successor) return Claim::Successor;
  if (node.id == placement.master) return Claim::Master;
  if (!placement.includes(node.id)) return node.usable() ? Claim::Newcomer : Claim::Absent;
  if (long_absent(node, grace)) return Claim::LongAbsent;
  return in_sync(queue, node.id, roster) ? Claim::InSync : Claim::Mirror;
}

std::vector<const Candidate*> wanted_holders(const PlacedQueue& queue, const Roster& roster, const NodeLoads& loads,
                                             Duration grace) {
  std::vector<const Candidate*> nodes;
  for (const Candidate& node : roster.all()) {
    if (node.voter) nodes.push_back(&node);
  }
  if (queue.rule.mode == MirrorRule::Mode::Nodes) {
    std::erase_if(nodes, [&](const Candidate* node) { return !queue.rule.lists(node->name); });
    return nodes;
  }
  std::ranges::sort(nodes, {}, [&](const Candidate* node) {
    return std::tuple(claim_of(*node, queue, roster, grace), !node->usable(), node->draining, loads.replicas(node->id),
                      node->id);
  });
  std::size_t copies = queue.rule.wanted(roster.voters());
  if (spreads_over_zones(queue.rule, roster.all())) {
    // An empty zone outranks a claim, except that the master stays, and that a node which is up beats one which is not.
    const auto claiming = [&](Claim weakest) {
      return static_cast<std::size_t>(std::ranges::count_if(
          nodes, [&](const Candidate* node) { return claim_of(*node, queue, roster, grace) <= weakest; }));
    };
    const std::size_t present = claiming(Claim::Newcomer);
    spread_over_zones(std::span(nodes).first(present), claiming(Claim::Master));
    spread_over_zones(std::span(nodes), present);

    // A master and its successor in one zone must not take the place of a zone that confirms wait for.
    const Candidate* successor = roster.find(queue.placement.successor);
    if (successor && successor->zone == roster.find(queue.placement.master)->zone)
      copies = std::max<std::size_t>(copies, queue.rule.min_zones + 1);
  }
  nodes.resize(std::min(nodes.size(), copies));
  return nodes;
}

// `filled` says that the mirrors which the rule wants are in sync. Until then even a durable copy that is behind is
// kept, since filling them may find the master's copy damaged.
bool still_needed(const PlacedQueue& queue, NodeId mirror, const Roster& roster, bool filled) {
  const Candidate* node = roster.find(mirror);
  if (!node) return false;
  // A mirror whose copy has yet to be checked is kept, unless its node was replaced by one with a new data directory.
  // If the old directory returns, its entry in `unchecked` makes it a mirror again.
  if (queue.placement.unchecked_on(mirror) && !node->displaced) return true;
  return !filled && (queue.durability == Durability::Durable || in_sync(queue, mirror, roster));
}

}  // namespace

bool may_succeed(const PlacedQueue& queue, const Candidate& node, const Roster& roster) {
  return node.id != queue.placement.master && node.usable() && !node.draining && admits(queue.rule, node, roster);
}

PlacementChange name_successor(const PlacedQueue& queue, NodeId node, const Roster& roster, std::string reason) {
  PlacementChange change = next_change(queue, PlacementCause::MoveRequested, node, std::move(reason));
  change.next.successor = node;
  if (!change.next.includes(node)) change.next.mirrors.push_back(node);
  if (queue.rule.sync == MirrorRule::Sync::Manual && !in_sync(queue, node, roster)) change.next.sync_requested = true;
  return change;
}

std::optional<PlacementChange> choose_successor(const PlacedQueue& queue, const Roster& roster,
                                                const NodeLoads& loads) {
  const Placement& placement = queue.placement;
  if (placement.successor) {
    const Candidate* successor = roster.find(placement.successor);
    if (successor && may_succeed(queue, *successor, roster)) return std::nullopt;
    PlacementChange change = next_change(queue, PlacementCause::MoveCancelled, placement.successor,
                                         roster.name_of(placement.successor) + " can no longer take it");
    change.next.successor = {};
    return change;
  }

  const Candidate& master = *roster.find(placement.master);
  if (!master.draining && admits(queue.rule, master, roster)) return std::nullopt;
  const auto rank = [&](NodeId node) {
    return std::tuple(!in_sync(queue, node, roster), !placement.includes(node), loads.masters(node));
  };
  NodeId best;
  for (const Candidate& node : roster.all()) {
    // Only a drain may start a copy that a manual sync mode would hold back.
    if (!may_succeed(queue, node, roster) || !(master.draining || in_sync(queue, node.id, roster))) continue;
    if (!best || rank(node.id) < rank(best)) best = node.id;
  }
  if (!best) return std::nullopt;
  return name_successor(queue, best, roster,
                        master.name + (master.draining ? " is draining" : " is not in the policy"));
}

std::optional<PlacementChange> choose_mirrors(const PlacedQueue& queue, const Roster& roster, const NodeLoads& loads,
                                              Duration grace) {
  const Placement& placement = queue.placement;
  const std::vector<const Candidate*> wanted = wanted_holders(queue, roster, loads, grace);
  PlacementChange change = next_change(queue, PlacementCause::MirrorsChanged, {}, {});
  std::vector<std::string> steps;

  bool filled = !placement.successor;
  for (const Candidate* node : wanted) {
    filled = filled && (in_sync(queue, node->id, roster) || long_absent(*node, grace));
    if (placement.includes(node->id)) continue;
    change.next.mirrors.push_back(node->id);
    change.subject = node->id;
    steps.push_back("added " + node->name);
  }

  // Rule 10. A node with an unchecked copy may hold messages that the queue lacks. It becomes a mirror until that copy
  // has been checked, even if the policy does not want it.
  for (const Candidate& node : roster.all()) {
    if (!node.voter || node.displaced || !placement.unchecked_on(node.id) || change.next.includes(node.id)) continue;
    change.next.mirrors.push_back(node.id);
    change.subject = node.id;
    steps.push_back("added " + node.name + " to check its copy");
  }

  // An in-sync mirror is not removed if that would take the set below ha-min-in-sync. If the policy lists fewer nodes
  // than that, their number is the limit.
  const std::size_t min_in_sync = queue.rule.effective_min_in_sync(roster.voters());
  const bool lists_too_few = queue.rule.mode == MirrorRule::Mode::Nodes && wanted.size() < min_in_sync;
  const std::size_t keep = lists_too_few ? wanted.size() : min_in_sync;
  const bool verified =
      !tracks_absent_copies(queue.durability, roster.level()) || placement.verification == Verification::Done;
  change.next.verification = Verification::None;
  for (const NodeId mirror : placement.mirrors) {
    if (mirror == placement.successor || std::ranges::count(wanted, mirror, &Candidate::id) > 0) continue;
    if (still_needed(queue, mirror, roster, filled)) continue;
    const InSyncReplica* replica = placement.in_sync_on(mirror);
    if (replica && change.next.in_sync.size() <= keep) continue;
    if (needed_for_zones(mirror, queue.rule, change.next.in_sync, roster)) continue;
    if (!verified && roster.find(mirror)) {
      change.next.verification = Verification::Requested;
      continue;
    }
    if (replica) std::erase(change.next.in_sync, *replica);
    std::erase(change.next.mirrors, mirror);
    change.next.end_eligibility_of(mirror);
    change.subject = mirror;
    steps.push_back("removed " + roster.name_of(mirror));
  }
  change.reason = fmt::format("{}", fmt::join(steps, ", "));
  if (change.subject) return change;
  if (change.next.verification == placement.verification) return std::nullopt;
  change.cause = PlacementCause::VerificationChanged;
  return change;
}

std::optional<PlacementChange> end_sync(const PlacedQueue& queue, const Roster& roster) {
  const auto unfilled = [&](NodeId mirror) { return roster.usable(mirror) && !in_sync(queue, mirror, roster); };
  if (!queue.placement.sync_requested || std::ranges::any_of(queue.placement.mirrors, unfilled)) return std::nullopt;
  PlacementChange change = next_change(queue, PlacementCause::SyncEnded, {}, "every running mirror is in sync");
  change.next.sync_requested = false;
  return change;
}

}  // namespace warren::cluster
