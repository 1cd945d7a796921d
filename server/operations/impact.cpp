#include "server/operations/impact.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>

#include "cluster/placement/mirror_choice.hpp"
#include "server/catalog/placed.hpp"

namespace warren::server {

using cluster::StopEffect;

Result<cluster::Candidate> member_named(const cluster::Roster& roster, std::string_view name) {
  std::vector<std::string_view> names;
  for (const cluster::Candidate& node : roster.all()) {
    if (cluster::names_node(name, node.name)) return node;
    names.emplace_back(node.name);
  }
  return Error{ErrorCode::NotFound, fmt::format("no node '{}': the members are {}", name, fmt::join(names, ", "))};
}

std::size_t StopImpact::count(StopEffect effect) const {
  return static_cast<std::size_t>(std::ranges::count(queues, effect, &Affected::effect));
}

bool StopImpact::safe() const {
  return majority_holds && count(StopEffect::Unavailable) == 0 && count(StopEffect::ConfirmsWait) == 0;
}

std::string StopImpact::summary(std::string_view node) const {
  if (!majority_holds) return fmt::format("Without {} there is no majority, so the whole cluster would stop.", node);
  std::vector<std::string> clauses;
  const auto mention = [&](StopEffect effect, std::string_view fate) {
    const std::size_t number = count(effect);
    if (number > 0) clauses.push_back(fmt::format("{} {} would {}", number, number == 1 ? "queue" : "queues", fate));
  };
  mention(StopEffect::Unavailable, "stop");
  mention(StopEffect::ConfirmsWait, "hold back confirms");
  mention(StopEffect::Deleted, "be deleted, being exclusive or not durable");
  mention(StopEffect::SingleCopy, "fall to one copy");
  if (clauses.empty()) return fmt::format("{} can stop: the majority holds and every queue goes on.", node);
  return fmt::format("Without {} the majority holds, {} {}.", node, safe() ? "and" : "but", fmt::join(clauses, "; "));
}

StopImpact stop_impact(const Catalog& catalog, const cluster::Roster& roster, NodeId node) {
  StopImpact impact;
  impact.majority_holds = cluster::majority_without(node, roster);
  for (const auto& [id, queue] : catalog.queues) {
    if (queue->placement.master == node) ++impact.masters;
    const StopEffect effect = cluster::effect_of_stopping(node, placed(*queue), roster);
    if (effect != StopEffect::None) impact.queues.push_back({queue, effect});
  }
  std::ranges::sort(impact.queues, [](const auto& a, const auto& b) {
    return std::tie(b.effect, a.queue->vhost, a.queue->name) < std::tie(a.effect, b.queue->vhost, b.queue->name);
  });
  return impact;
}

DrainProgress drain_progress(const Catalog& catalog, const cluster::Roster& roster, NodeId node) {
  DrainProgress progress{.draining = roster.find(node)->draining};
  for (const auto& [id, record] : catalog.queues) {
    if (record->placement.master != node) continue;
    const cluster::PlacedQueue queue = placed(*record);
    const auto may_take_it = [&](const cluster::Candidate& other) {
      return cluster::may_succeed(queue, other, roster);
    };
    if (queue.exclusive) {
      ++progress.exclusive;
    } else if (cluster::master_trouble(queue, roster).empty() && std::ranges::any_of(roster.all(), may_take_it)) {
      ++progress.moving;
    } else {
      progress.stuck.push_back(record);
    }
  }
  return progress;
}

}  // namespace warren::server
