#include "server/definitions/preview.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "cluster/placement/mirror_choice.hpp"
#include "cluster/placement/planner.hpp"
#include "server/catalog/checks.hpp"
#include "server/catalog/placed.hpp"
#include "server/catalog/policies/policies.hpp"
#include "server/catalog/policies/policy_keys.hpp"
#include "server/routing/arguments.hpp"

namespace warren::server {
namespace {

using cluster::MirrorRule;

std::vector<NodeId> holders_of(const cluster::Placement& placement) {
  std::vector<NodeId> nodes = placement.mirrors;
  nodes.push_back(placement.master);
  return nodes;
}

bool overflows(const QueueSettings& settings, const QueueContent& backlog) {
  return settings.overflow == Overflow::DropHead &&
         (backlog.ready > settings.max_length.value_or(backlog.ready) ||
          backlog.ready_bytes > settings.max_length_bytes.value_or(backlog.ready_bytes));
}

class Previewer {
 public:
  Previewer(const Catalog& catalog, const cluster::ClusterView& view, const Vhost& vhost, PolicyKind kind,
            Policy policy)
      : catalog_(catalog),
        roster_(catalog.members, view),
        loads_(catalog.loads),
        kind_(kind),
        policy_(std::move(policy)),
        policies_(vhost.policies),
        operator_policies_(vhost.operator_policies) {
    rivals()[policy_.name] = policy_;
  }

  void consider(const Queue& before, const QueueContent& backlog) {
    const bool matches = applies_to(policy_, before);
    if (!matches && in_force(before) != policy_.name) return;
    Queue after = before;
    assign_policies(after, policies_, operator_policies_);

    QueuePreview row{.name = before.name,
                     .node = catalog_.node_name(before.placement.master),
                     .policy_before = in_force(before),
                     .policy_after = in_force(after)};
    if (matches) std::tie(row.shadowed_by, row.shadows) = rank(matching_policies(rivals(), before), "queue", row.name);
    compare_holders(before, after, row);
    row.bytes_to_copy = backlog.bytes * row.mirrors_gained.size();
    result_.bytes_to_copy += row.bytes_to_copy;
    note_consequences(before, after, backlog, row);
    result_.queues.push_back(std::move(row));
  }

  void consider(const Exchange& exchange) {
    // A policy for queues that is left at apply-to all matches exchanges too, to no effect.
    if (kind_ == PolicyKind::Operator || !applies_to(policy_, exchange)) return;
    const std::vector<const Policy*> matching = matching_policies(policies_, exchange);
    if (matching.front()->name == policy_.name) result_.exchanges.push_back(exchange.name);
    matched_exchange_ = true;
    if (exchange.delay_queue || std::ranges::any_of(matching, acts_on_exchanges))
      rank(matching, "exchange", exchange.name);
  }

  PolicyPreview finish() && {
    auto& warnings = result_.warnings;
    result_.unknown_nodes = unknown_nodes(catalog_, policy_.definition);
    for (const std::string& node : result_.unknown_nodes)
      warnings.push_back(fmt::format("The cluster has no node '{}'.", node));
    const FieldValue* count = find_field(policy_.definition, "ha-params");
    if (count && std::cmp_greater(count->as_integer().value_or(0), roster_.voters())) {
      warnings.push_back(fmt::format("ha-params asks for {} copies, but the cluster can hold only {}.",
                                     plain_text(*count), roster_.voters()));
    }
    if (result_.queues.empty() && !matched_exchange_)
      warnings.emplace_back("The pattern matches nothing that exists now.");
    for (const auto& [text, affected] : findings_) {
      const std::string others = affected.count > 1 ? fmt::format(" and {} more", affected.count - 1) : "";
      warnings.push_back(fmt::format("For {}{}, {}.", affected.first, others, text));
    }
    return std::move(result_);
  }

 private:
  struct Affected {
    std::string first;
    std::size_t count = 0;
  };

  static bool acts_on_exchanges(const Policy* policy) {
    return find_field(policy->definition, "alternate-exchange") || find_field(policy->definition, "shards-per-node");
  }

  ByName<Policy>& rivals() { return kind_ == PolicyKind::Regular ? policies_ : operator_policies_; }
  const std::string& in_force(const Queue& queue) const {
    return kind_ == PolicyKind::Regular ? queue.policy : queue.operator_policy;
  }

  // Each finding becomes one warning, however many queues it applies to.
  void find(const std::string& text, std::string_view kind, const std::string& name) {
    Affected& affected = findings_[text];
    if (affected.count++ == 0) affected.first = fmt::format("{} '{}'", kind, name);
  }

  // Gives the policy that shadows this one, and the one that it shadows.
  std::pair<std::string, std::string> rank(const std::vector<const Policy*>& matching, std::string_view kind,
                                           const std::string& name) {
    if (matching.size() < 2) return {};
    const bool wins = matching.front()->name == policy_.name;
    const Policy& rival = *matching[wins ? 1 : 0];
    const std::string why = rival.priority == policy_.priority
                                ? "the priorities are equal, so the name that sorts first wins"
                                : fmt::format("its priority is {}", rival.priority);
    (wins ? result_.shadows : result_.shadowed_by).insert(rival.name);
    find(wins ? fmt::format("this shadows policy '{}' ({}), none of whose keys will apply", rival.name, why)
              : fmt::format("this is shadowed by policy '{}' ({}) and will do nothing", rival.name, why),
         kind, name);
    return wins ? std::pair(std::string(), rival.name) : std::pair(rival.name, std::string());
  }

  // Where the copies end up, by the planner's own choice.
  std::vector<NodeId> holders_under(const Queue& queue) {
    const MirrorRule& rule = queue.settings.mirroring;
    if (rule.mode == MirrorRule::Mode::Nodes) {
      std::vector<NodeId> listed;
      for (const cluster::Member& member : catalog_.members) {
        if (member.voter && rule.lists(member.name)) listed.push_back(member.id);
      }
      return listed.empty() ? std::vector{queue.placement.master} : listed;
    }
    Queue planned = queue;
    planned.settings.mirroring = rule;
    planned.placement.verification =
        cluster::Verification::Done;  // So that the planner skips to the step that removes mirrors.
    const auto change =
        cluster::choose_mirrors(placed(planned), roster_, loads_, cluster::AbsenceTimeouts().before_replacing);
    if (!change) return holders_of(queue.placement);
    loads_.remove(queue.placement);
    loads_.add(change->next);
    return holders_of(change->next);
  }

  void compare_holders(const Queue& before, const Queue& after, QueuePreview& row) {
    const std::vector<NodeId> now = holders_of(before.placement);
    const std::vector<NodeId> then = after.settings.mirroring == before.settings.mirroring ? now : holders_under(after);
    row.copies_before = now.size();
    row.copies_after = then.size();
    for (const cluster::Member& member : catalog_.members) {
      const auto change = std::ranges::count(then, member.id) - std::ranges::count(now, member.id);
      if (change != 0) (change > 0 ? row.mirrors_gained : row.mirrors_lost).push_back(member.name);
    }
  }

  void note_consequences(const Queue& before, const Queue& after, const QueueContent& backlog,
                         const QueuePreview& row) {
    const auto note = [&](bool holds, const char* text) {
      if (holds) find(text, "queue", row.name);
    };
    const bool mirrors = row.policy_after == policy_.name && find_field(policy_.definition, "ha-mode");
    note(row.copies_before > 1 && row.copies_after == 1, "only one copy will be left");
    note(mirrors && after.owner, "ha-mode does nothing: an exclusive queue is never mirrored");
    note(mirrors && after.type == QueueType::Quorum,
         "ha-mode does nothing: a quorum queue keeps the copies it asked for");
    note(!row.mirrors_gained.empty() && backlog.ready > 0 && after.settings.mirroring.sync == MirrorRule::Sync::Manual,
         "new mirrors will lack the present messages until you sync them");
    note(overflows(after.settings, backlog) && !overflows(before.settings, backlog),
         "the oldest messages are over the new length limit and will be dropped or dead-lettered at once");
    note(backlog.ready > 0 && after.settings.message_ttl.value_or(Milliseconds::max()) <
                                  before.settings.message_ttl.value_or(Milliseconds::max()),
         "messages that are waiting now may expire under the shorter message-ttl");
  }

  const Catalog& catalog_;
  cluster::Roster roster_;
  cluster::NodeLoads loads_;
  PolicyKind kind_;
  Policy policy_;
  ByName<Policy> policies_;  // This and the next are as they would be with the policy set.
  ByName<Policy> operator_policies_;
  std::map<std::string, Affected> findings_;
  bool matched_exchange_ = false;
  PolicyPreview result_;
};

}  // namespace

Result<PolicyPreview> preview_policy(const Catalog& catalog, const cluster::ClusterView& view, const PutPolicy& command,
                                     const std::function<QueueContent(QueueId)>& backlog_of) {
  const Vhost* vhost = catalog.vhost(command.vhost);
  if (!vhost) return vhost_not_found(command.vhost);
  auto policy = make_policy(command);
  WARREN_TRY(policy);

  Previewer previewer(catalog, view, *vhost, command.kind, std::move(*policy));
  for (const auto& [name, queue] : vhost->queues) previewer.consider(*queue, backlog_of(queue->id));
  for (const auto& [name, exchange] : vhost->exchanges) previewer.consider(exchange);
  return std::move(previewer).finish();
}

std::vector<std::string> unknown_nodes(const Catalog& catalog, const FieldTable& definition) {
  std::vector<std::string> unknown;
  const FieldValue* params = find_field(definition, "ha-params");
  if (!params || !params->as_array()) return unknown;
  for (const FieldValue& listed : *params->as_array()) {
    const MirrorRule only{.nodes = {plain_text(listed)}};
    const auto is_listed = [&only](const cluster::Member& member) { return only.lists(member.name); };
    if (std::ranges::none_of(catalog.members, is_listed)) unknown.push_back(only.nodes.front());
  }
  return unknown;
}

}  // namespace warren::server
