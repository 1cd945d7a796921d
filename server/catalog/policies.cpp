#include "server/catalog/policies.hpp"

#include <algorithm>

#include "server/catalog/policy_keys.hpp"
#include "server/catalog/queue_settings.hpp"
#include "server/routing/arguments.hpp"

namespace warren::server {
namespace {

std::vector<const Policy*> ranked_matches(const ByName<Policy>& policies, const auto& subject) {
  std::vector<const Policy*> matching;
  for (const auto& [name, policy] : policies) {
    if (applies_to(policy, subject)) matching.push_back(&policy);
  }
  std::ranges::sort(matching, [](const Policy* a, const Policy* b) { return outranks(*a, *b); });
  return matching;
}

const Policy* policy_in_force(const ByName<Policy>& policies, const auto& subject) {
  const std::vector<const Policy*> matching = ranked_matches(policies, subject);
  return matching.empty() ? nullptr : matching.front();
}

}  // namespace

bool applies_to(const Policy& policy, const Queue& queue) {
  const std::string_view own_type = queue.type == QueueType::Quorum ? "quorum_queues" : "classic_queues";
  return (policy.apply_to == "all" || policy.apply_to == "queues" || policy.apply_to == own_type) &&
         policy.pattern.matches(queue.name);
}

bool applies_to(const Policy& policy, const Exchange& exchange) {
  return (policy.apply_to == "all" || policy.apply_to == "exchanges") && policy.pattern.matches(exchange.name);
}

bool outranks(const Policy& a, const Policy& b) {
  return a.priority != b.priority ? a.priority > b.priority : a.name < b.name;
}

std::vector<const Policy*> matching_policies(const ByName<Policy>& policies, const Queue& queue) {
  return ranked_matches(policies, queue);
}

std::vector<const Policy*> matching_policies(const ByName<Policy>& policies, const Exchange& exchange) {
  return ranked_matches(policies, exchange);
}

FieldTable merge_definitions(const Policy* policy, const Policy* operator_policy) {
  FieldTable merged = policy ? policy->definition : FieldTable{};
  if (operator_policy) {
    for (const auto& [key, value] : operator_policy->definition) {
      if (is_inert(PolicyKind::Operator, key)) continue;
      const auto lower = lower_limit(find_field(merged, key), &value);
      set_field(merged, key, lower ? FieldValue::integer(*lower) : value);
    }
  }
  std::ranges::sort(merged, {}, &Field::name);
  return merged;
}

void govern(Queue& queue, const ByName<Policy>& policies, const ByName<Policy>& operator_policies) {
  const Policy* policy = policy_in_force(policies, queue);
  const Policy* operator_policy = policy_in_force(operator_policies, queue);
  queue.policy = policy ? policy->name : "";
  queue.operator_policy = operator_policy ? operator_policy->name : "";
  queue.settings = settings_for(queue, merge_definitions(policy, operator_policy));
}

void govern(Queue& queue, const Vhost& vhost) {
  if (queue.delays_for.empty()) return govern(queue, vhost.policies, vhost.operator_policies);
  queue.policy = vhost.exchanges.at(queue.delays_for).policy;
  const FieldTable definition = merge_definitions(find_named(vhost.policies, queue.policy), nullptr);
  queue.settings = {.mirroring = settings_for(queue, definition).mirroring};
}

void govern(Exchange& exchange, const ByName<Policy>& policies) {
  const Policy* policy = policy_in_force(policies, exchange);
  exchange.policy = policy ? policy->name : "";
  const FieldValue* alternate = find_field(exchange.arguments, "alternate-exchange");
  if (!alternate && policy) alternate = find_field(policy->definition, "alternate-exchange");
  exchange.alternate = alternate ? std::optional(plain_text(*alternate)) : std::nullopt;
}

}  // namespace warren::server
