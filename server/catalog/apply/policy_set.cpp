#include "server/catalog/apply/policy_set.hpp"

#include <algorithm>
#include <utility>

namespace warren::server {

void PolicySet::put(Policy policy) {
  std::optional<Policy>& change = changes_[policy.name];
  change = std::move(policy);
  candidates_.clear();
}

void PolicySet::erase(const std::string& name) {
  changes_[name].reset();
  candidates_.clear();
}

const std::vector<PolicySet::Candidate>& PolicySet::candidates() {
  if (!candidates_.empty()) return candidates_;
  for (const auto& [name, policy] : changes_) {
    if (policy) candidates_.push_back({policy->pattern.prefix(), &*policy});
  }
  if (!existing_) return candidates_;
  for (const auto& [name, policy] : *existing_) {
    if (!changes_.contains(name)) candidates_.push_back({policy.pattern.prefix(), &policy});
  }
  return candidates_;
}

std::string PolicySet::choose(const PolicyTarget& target) {
  const Policy* best = nullptr;
  for (const auto& [prefix, policy] : candidates()) {
    // Prefixes mostly differ in their last character, and looking at that first spares a call.
    const std::size_t size = prefix.size();
    if (size > 0 &&
        (size > target.name.size() || target.name[size - 1] != prefix.back() || !target.name.starts_with(prefix))) {
      ++passed_over_;
      continue;
    }
    ++matched_;
    if ((!best || outranks(*policy, *best)) && applies_to(*policy, target)) best = policy;
  }
  return best ? best->name : "";
}

std::string PolicySet::choose_again(const PolicyTarget& target, const std::string& current) {
  const auto applies = [&](const auto& change) { return change.second && applies_to(*change.second, target); };
  return changes_.contains(current) || std::ranges::any_of(changes_, applies) ? choose(target) : current;
}

}  // namespace warren::server
