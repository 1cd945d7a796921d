// What removing or draining a node does to the cluster as a whole, and how the masters end up spread.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "server/operations/impact.hpp"
#include "server/preview/rules/rules.hpp"

namespace warren::server {
namespace {

constexpr Wording node_removed{
    "nodes_removed", Severity::Warning,
    "{items} will stop being a member. It can come back only as a new node, with an empty data directory."};
constexpr Wording lone_node{"no_failure_survived", Severity::Warning,
                            "{what} will be the only node, so mirroring ends and no failure will be survived."};
constexpr Wording no_spare_node{"no_failure_survived", Severity::Warning,
                                "No failure will be survived: the majority will need {what}, and stops if one does."};
constexpr Wording node_drained{"nodes_drained", Severity::Info,
                               "{items} will be given no masters until it is resumed."};
constexpr Wording absent_node_drained{"node_unavailable", Severity::Warning,
                                      "{items} is not available, so nothing can move off it until it is back."};
constexpr Wording all_nodes_drained{"all_nodes_drained", Severity::Warning,
                                    "Every node that is up will be draining, so masters have nowhere to go."};
constexpr Wording masters_stuck{"masters_stuck", Severity::Warning, "{items} cannot move, and will stay on {what}."};
constexpr Wording exclusive_masters_stay{"masters_stay", Severity::Info,
                                         "Being exclusive, {items} will stay on {what} until the client disconnects."};
constexpr Wording masters_spread{"masters_spread", Severity::Info, "The masters will then be spread as {what}."};

void find_lost_tolerance(const cluster::Roster& roster, Findings& findings) {
  std::vector<std::string> up;
  for (const cluster::Candidate& node : roster.all()) {
    if (node.usable()) up.push_back(node.name);
  }
  if (up.size() > roster.voters() / 2 + 1) return;
  findings.add_about_cluster(roster.voters() == 1 ? lone_node : no_spare_node, listed(up));
}

void find_drain_effects(const Change& change, const cluster::Roster& roster, const cluster::Member& member,
                        Findings& findings) {
  findings.add(node_drained, {"node", "", member.name});
  if (!roster.usable(member.id)) findings.add(absent_node_drained, {"node", "", member.name});
  const auto takes_masters = [](const cluster::Candidate& node) { return node.usable() && !node.draining; };
  if (std::ranges::none_of(roster.all(), takes_masters)) findings.add_about_cluster(all_nodes_drained);

  for (const QueuePtr& queue : drain_progress(change.after, roster, member.id).stuck) {
    findings.add(masters_stuck, Affected::of(*queue), member.name);
  }
  for (const auto& [id, queue] : change.after.queues) {
    if (queue->owner && queue->placement.master == member.id) {
      findings.add(exclusive_masters_stay, Affected::of(*queue), member.name);
    }
  }
}

void find_spread(const Change& change, const Outlooks& outlooks, Findings& findings) {
  const auto moves = [](const auto& entry) {
    return entry.second.changed.placement.master != entry.second.otherwise.placement.master;
  };
  if (std::ranges::none_of(outlooks, moves)) return;

  std::map<NodeId, std::size_t> led;
  for (const auto& [id, queue] : change.after.queues) {
    const auto outlook = outlooks.find(id);
    const cluster::Placement& placement =
        outlook == outlooks.end() ? queue->placement : outlook->second.changed.placement;
    ++led[placement.successor ? placement.successor : placement.master];
  }
  std::vector<std::string> counts;
  counts.reserve(change.after.members.size());
  for (const cluster::Member& member : change.after.members) {
    counts.push_back(fmt::format("{}: {}", member.name, led[member.id]));
  }
  findings.add_about_cluster(masters_spread, fmt::format("{}", fmt::join(counts, ", ")));
}

}  // namespace

void find_cluster_effects(const Change& change, const Outlooks& outlooks, Findings& findings) {
  const cluster::Roster roster = roster_of(change.after, change.view_after);
  for (const cluster::Member& before : change.before.holders()) {
    const cluster::Candidate* after = roster.find(before.id);
    if (!after) findings.add(node_removed, {"node", "", before.name});
    if (!after && !before.displaced) find_lost_tolerance(roster, findings);
    if (after && after->draining && !before.draining) find_drain_effects(change, roster, before, findings);
  }
  find_spread(change, outlooks, findings);
}

}  // namespace warren::server
