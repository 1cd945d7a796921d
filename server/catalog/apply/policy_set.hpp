// The policies of one kind in one vhost, as a command will leave them. It keeps count of the work of matching them, so
// that a step can end before it holds up Raft.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/catalog/policies/policies.hpp"

namespace warren::server {

// How often one command may match a pattern, at about 100 ns each.
inline constexpr std::uint64_t most_matches_per_command = 200'000;

class PolicySet {
 public:
  // `existing` must outlive the set.
  void start_from(const ByName<Policy>& existing) { existing_ = &existing; }
  void put(Policy policy);
  void erase(const std::string& name);

  bool changed() const { return !changes_.empty(); }
  std::size_t most_size() const { return changes_.size() + (existing_ ? existing_->size() : 0); }

  // The name of the policy that governs the target, or nothing.
  std::string choose(const PolicyTarget& target);

  // The same, but it keeps `current` without matching every policy when the changes cannot affect the target.
  std::string choose_again(const PolicyTarget& target, const std::string& current);

  // The work of choose() so far. Passing over a pattern by its prefix counts as a sixteenth of a match.
  std::uint64_t matches() const { return matched_ + passed_over_ / 16; }

 private:
  struct Candidate {
    std::string_view prefix;
    const Policy* policy = nullptr;
  };

  const std::vector<Candidate>& candidates();

  const ByName<Policy>* existing_ = nullptr;
  std::map<std::string, std::optional<Policy>> changes_;  // Nothing for one that is erased.
  std::vector<Candidate> candidates_;                     // Empty until it is needed, and after a change.
  std::uint64_t matched_ = 0;
  std::uint64_t passed_over_ = 0;
};

}  // namespace warren::server
