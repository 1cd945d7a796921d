#include "server/catalog/apply/decisions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/overloaded.hpp"
#include "server/catalog/apply/apply.hpp"
#include "server/catalog/apply/policy_set.hpp"
#include "server/catalog/apply/sharding.hpp"
#include "server/catalog/apply/unfinished.hpp"
#include "server/catalog/policies/queue_arguments.hpp"
#include "server/routing/arguments.hpp"

namespace warren::server {
namespace {

// Calls `visitor` with the command, or with each step of a batch.
void for_each_step(const Command& command, const auto& visitor) {
  const auto* staged = std::get_if<StageImport>(&command);
  const Batch* batch = staged ? &staged->part : std::get_if<Batch>(&command);
  if (!batch) return std::visit(visitor, command);
  for (const Step& step : batch->steps) for_each_step(step.command, visitor);
}

// What a command does to one vhost, as far as policies care.
struct VhostPlan {
  const Vhost* existing = nullptr;
  PolicySet policies;
  PolicySet operator_policies;
  std::vector<PolicyTarget> declared;
  std::vector<std::string> sharded_exchanges;  // Those that might gain shards.
  std::int64_t most_shards = 0;                // The highest shards-per-node of any policy, old or new.

  PolicyNames choose(const PolicyTarget& target) {
    const bool is_queue = target.kind != PolicyTarget::Kind::Exchange;
    return {policies.choose(target), is_queue ? operator_policies.choose(target) : ""};
  }
  std::uint64_t matches() const { return policies.matches() + operator_policies.matches(); }
  std::uint64_t count_matches_of_declared() {
    const std::uint64_t before = matches();
    for (const PolicyTarget& target : std::exchange(declared, {})) choose(target);
    return matches() - before;
  }
  PolicySet& of_kind(PolicyKind kind) { return kind == PolicyKind::Regular ? policies : operator_policies; }
};

class Decider {
 public:
  Decider(const Catalog& catalog, std::uint32_t step_size) : catalog_(catalog), step_size_(step_size) {}

  // An import's policy may need an exchange or a binding from a later part. So the objects that exist are given their
  // policies only after the last part.
  Decisions decide_part(const Batch& part) && {
    defers_all_ = true;
    const std::size_t steps = server::steps_within_match_limit(catalog_, part);
    if (steps == part.steps.size()) return std::move(*this).decide(part);
    decisions_.step_size = static_cast<std::uint32_t>(steps);
    return std::move(*this).decide(
        Batch{{part.steps.begin(), part.steps.begin() + static_cast<std::ptrdiff_t>(steps)}});
  }

  Decisions decide(const Command& command) && {
    for (const std::string& text : patterns_in(command)) {
      if (const auto compiled = Pattern::compile(text); !compiled)
        decisions_.invalid_patterns[text] = compiled.error().message;
    }
    // In a batch a deletion is never deferred, since the later steps count on it.
    if (const auto* deletion = std::get_if<DeleteVhost>(&command)) defer_deletion_if_large(deletion->name);
    for_each_step(command, [this](const auto& step) { note(step); });
    for (auto& [vhost, plan] : plans_) {
      if (plan.existing && (plan.policies.changed() || plan.operator_policies.changed()))
        reassign_existing(vhost, plan);
      for (PolicyTarget& target : plan.declared) assign_new(vhost, plan, std::move(target));
      assign_shards(vhost, plan);
    }
    return std::move(decisions_);
  }

  // It finds that out by matching them. The policies of an import stay together.
  std::size_t steps_within_match_limit(const Batch& batch) && {
    std::uint64_t matches = 0;
    const auto count = [&](const auto& declare) {
      note(declare);
      matches += plan_for(declare.vhost).count_matches_of_declared();
    };
    const auto is_policy = [](const Step& step) { return is_one_of<PutPolicy>(step.command); };
    const auto after_policies = std::find_if(batch.steps.rbegin(), batch.steps.rend(), is_policy).base();
    auto step = batch.steps.begin();
    for (; step < after_policies || (step != batch.steps.end() && matches < most_matches_per_command); ++step) {
      if (const auto* policy = std::get_if<PutPolicy>(&step->command)) note(*policy);
      if (const auto* queue = std::get_if<DeclareQueue>(&step->command)) count(*queue);
      if (const auto* exchange = std::get_if<DeclareExchange>(&step->command)) count(*exchange);
    }
    return static_cast<std::size_t>(step - batch.steps.begin());
  }

 private:
  void note(const auto& /*other*/) {}
  void note(const DeleteVhost& step) { plans_[step.name] = {}; }
  void note(const DeletePolicy& step) { plan_for(step.vhost).of_kind(step.kind).erase(step.name); }
  void note(const PutPolicy& step) {
    if (decisions_.invalid_patterns.contains(step.pattern)) return;
    VhostPlan& plan = plan_for(step.vhost);
    plan.of_kind(step.kind).put(
        {step.name, Pattern::accepted(step.pattern), step.apply_to, step.priority, step.definition});
    plan.most_shards = std::max(plan.most_shards, shards_per_node(step.definition));
  }
  void note(const PutVhost& step) {
    VhostPlan& plan = plan_for(step.name);
    if (plan.existing) return;
    for (const Exchange& exchange : standard_exchanges(step.name, catalog_.level)) {
      plan.declared.push_back(target_of(exchange));
    }
  }
  void note(const DeclareExchange& step) {
    VhostPlan& plan = plan_for(step.vhost);
    plan.declared.push_back({PolicyTarget::Kind::Exchange, step.name});
    if (const auto type = exchange_type_named(step.type); type && can_be_sharded(*type))
      plan.sharded_exchanges.push_back(step.name);
  }
  // The queue's type may depend on the vhost's default, which can change before this command is applied. So decide the
  // policies for both types.
  void note(const DeclareQueue& step) {
    VhostPlan& plan = plan_for(step.vhost);
    plan.declared.push_back({PolicyTarget::Kind::ClassicQueue, step.name});
    if (step.durable) plan.declared.push_back({PolicyTarget::Kind::QuorumQueue, step.name});
    if (type_named_in(step.arguments) == QueueType::Stream)
      plan.declared.push_back({PolicyTarget::Kind::Stream, step.name});
  }
  void note(const ContinueChange& /*step*/) {
    decisions_.step_size = step_size_;
    if (catalog_.unfinished.empty()) return;
    const auto& [vhost, change] = *catalog_.unfinished.begin();
    if (change.stage == UnfinishedChange::Stage::Deletion) return;
    VhostPlan& plan = plan_for(vhost);
    std::uint32_t taken = 0;
    for (const std::string& name : next_step(*plan.existing, change, step_size_).names) {
      if (plan.matches() >= most_matches_per_command) {
        decisions_.step_size = taken;
        return;
      }
      ++taken;
      if (change.stage == UnfinishedChange::Stage::QueuePolicies) {
        assign(vhost, target_of(*plan.existing->queues.at(name)), plan);
        continue;
      }
      const Exchange& exchange = plan.existing->exchanges.at(name);
      assign(vhost, target_of(exchange), plan);
      if (can_be_sharded(exchange.type)) plan.sharded_exchanges.push_back(name);
    }
  }

  void defer_deletion_if_large(const std::string& name) {
    const Vhost* vhost = catalog_.vhost(name);
    if (!vhost) return;
    const std::size_t objects = vhost->queues.size() + vhost->exchanges.size() + vhost->bindings.size() +
                                vhost->permissions.size() + vhost->topic_permissions.size();
    if (objects > step_size_) decisions_.deferred.push_back(name);
  }

  void note(const MakeShards& /*step*/) {
    for (const auto& [name, vhost] : catalog_.vhosts) note_sharded_exchanges(plan_for(name));
  }

  static void note_sharded_exchanges(VhostPlan& plan) {
    for (const auto& [name, exchange] : plan.existing->exchanges) {
      if (can_be_sharded(exchange.type)) plan.sharded_exchanges.push_back(name);
    }
  }

  VhostPlan& plan_for(const std::string& vhost) {
    const auto [entry, is_new] = plans_.try_emplace(vhost);
    VhostPlan& plan = entry->second;
    if (!is_new) return plan;
    plan.existing = catalog_.vhost(vhost);
    if (!plan.existing) return plan;
    plan.policies.start_from(plan.existing->policies);
    plan.operator_policies.start_from(plan.existing->operator_policies);
    for (const auto& [name, policy] : plan.existing->policies) {
      plan.most_shards = std::max(plan.most_shards, shards_per_node(policy.definition));
    }
    return plan;
  }

  void reassign_existing(const std::string& vhost, VhostPlan& plan) {
    const std::size_t objects = plan.existing->queues.size() + plan.existing->exchanges.size();
    const std::size_t policies = plan.policies.most_size() + plan.operator_policies.most_size();
    const bool large =
        objects > step_size_ || (objects * policies > most_matches_per_command && step_size_ != UINT32_MAX);
    if (large || defers_all_ || catalog_.unfinished.contains(vhost)) return decisions_.deferred.push_back(vhost);
    for (const auto& [name, queue] : plan.existing->queues) {
      PolicyTarget target = target_of(*queue);
      const PolicyNames names{plan.policies.choose_again(target, queue->policy),
                              plan.operator_policies.choose_again(target, queue->operator_policy)};
      if (names != PolicyNames{queue->policy, queue->operator_policy}) assign(vhost, std::move(target), names);
    }
    for (const auto& [name, exchange] : plan.existing->exchanges) {
      const std::string policy = plan.policies.choose_again(target_of(exchange), exchange.policy);
      if (policy != exchange.policy) assign(vhost, target_of(exchange), PolicyNames{policy});
    }
    note_sharded_exchanges(plan);
  }

  // Decides the policies of every shard that might be made. A decision for a name that is never used does no harm.
  void assign_shards(const std::string& vhost, VhostPlan& plan) {
    for (const std::string& exchange : plan.sharded_exchanges) {
      for (const cluster::Member& member : catalog_.members) {
        for (std::int64_t index = 0; index < plan.most_shards; ++index) {
          const std::string name = shard_name(exchange, member.name, index);
          assign_new(vhost, plan, {PolicyTarget::Kind::ClassicQueue, name});
          assign_new(vhost, plan, {PolicyTarget::Kind::QuorumQueue, name});
        }
      }
    }
  }

  void assign_new(const std::string& vhost, VhostPlan& plan, PolicyTarget target) {
    const PolicyNames names = plan.choose(target);
    if (names != PolicyNames{}) assign(vhost, std::move(target), names);
  }

  void assign(const std::string& vhost, const PolicyTarget& target, VhostPlan& plan) {
    assign(vhost, target, plan.choose(target));
  }

  void assign(const std::string& vhost, PolicyTarget target, const PolicyNames& names) {
    const auto position = static_cast<std::uint32_t>(decisions_.choices.size());
    const auto [choice, is_new] = positions_.try_emplace({names.policy, names.operator_policy}, position);
    if (is_new) decisions_.choices.push_back(names);
    decisions_.assignments[vhost].emplace(std::move(target), choice->second);
  }

  const Catalog& catalog_;
  std::uint32_t step_size_;
  bool defers_all_ = false;
  ByName<VhostPlan> plans_;
  std::map<std::pair<std::string, std::string>, std::uint32_t> positions_;  // In decisions_.choices.
  Decisions decisions_;
};

}  // namespace

std::optional<PolicyNames> Decisions::policies_for(std::string_view vhost, const PolicyTarget& target) const {
  const auto* of_vhost = find_named(assignments, vhost);
  if (!of_vhost) return std::nullopt;
  const auto found = of_vhost->find(target);
  if (found == of_vhost->end() || found->second >= choices.size()) return std::nullopt;
  return choices[found->second];
}

bool Decisions::defers(std::string_view vhost) const { return std::ranges::count(deferred, vhost) > 0; }

Result<Pattern> Decisions::pattern(std::string_view text) const {
  if (const std::string* fault = find_named(invalid_patterns, text)) return Error{ErrorCode::Invalid, *fault};
  return Pattern::accepted(text);
}

cluster::Dependence dependence_of(const Command& command) {
  if (is_one_of<PutPolicy, DeletePolicy, DeleteVhost, Batch, MakeShards, ContinueImport, ContinueChange>(command))
    return cluster::Dependence::Everything;
  if (is_one_of<DeclareQueue, DeclareExchange, PutPermission, PutTopicPermission>(command))
    return cluster::Dependence::Rules;
  return cluster::Dependence::None;
}

std::size_t steps_within_match_limit(const Catalog& catalog, const Batch& batch) {
  return Decider(catalog, 0).steps_within_match_limit(batch);
}

Decisions decide(const Catalog& catalog, const Command& command, std::uint32_t step_size) {
  const Batch* part = is_one_of<ContinueImport>(command) ? catalog.next_import_part() : nullptr;
  return part ? Decider(catalog, step_size).decide_part(*part) : Decider(catalog, step_size).decide(command);
}

std::string find_unusable_pattern(const Catalog& catalog) {
  const auto unusable = [](const auto&... patterns) {
    return ((!patterns.text().empty() && !patterns.usable()) || ...);
  };
  for (const auto& [vhost_name, vhost] : catalog.vhosts) {
    for (const PolicyKind kind : {PolicyKind::Regular, PolicyKind::Operator}) {
      for (const auto& [name, policy] : vhost.policies_of(kind)) {
        if (unusable(policy.pattern)) return fmt::format("policy '{}' in vhost '{}'", name, vhost_name);
      }
    }
    for (const auto& [user, rights] : vhost.permissions) {
      if (unusable(rights.configure, rights.write, rights.read))
        return fmt::format("the permissions of '{}' in vhost '{}'", user, vhost_name);
    }
    for (const auto& [user, by_exchange] : vhost.topic_permissions) {
      for (const auto& [exchange, rights] : by_exchange) {
        if (unusable(rights.expanded_write, rights.expanded_read))
          return fmt::format("the topic permissions of '{}' in vhost '{}'", user, vhost_name);
      }
    }
  }
  return {};
}

std::vector<std::string> patterns_in(const Command& command) {
  std::set<std::string> patterns;
  for_each_step(command,
                Overloaded{
                    [&](const PutPolicy& step) {
                      patterns.insert(step.pattern);
                      const FieldValue* upstreams = find_field(step.definition, upstream_pattern_key);
                      if (upstreams) patterns.insert(plain_text(*upstreams));
                    },
                    [&](const PutPermission& step) { patterns.insert({step.configure, step.write, step.read}); },
                    [&](const PutTopicPermission& step) {
                      patterns.insert({expand_topic_pattern(step.write, step), expand_topic_pattern(step.read, step)});
                    },
                    [](const auto&) {},
                });
  return {patterns.begin(), patterns.end()};
}

}  // namespace warren::server
