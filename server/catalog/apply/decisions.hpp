// The results of the regular expressions that a command involves. Two nodes may have versions of PCRE2 that disagree,
// so only the Raft leader compiles and matches, and its answers travel with the command. Applying it only stores them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cluster/consensus/state_machine.hpp"
#include "server/catalog/catalog.hpp"
#include "server/catalog/commands.hpp"
#include "server/catalog/policies/policies.hpp"

namespace warren::server {

struct Decisions {
  ByName<std::string> invalid_patterns;  // With what is wrong with each.

  // By vhost, the policies in force once the whole command has been applied, as positions in `choices`. What exists
  // and is not listed keeps its policies. What is new and is not listed has none.
  ByName<std::map<PolicyTarget, std::uint32_t>> assignments;
  std::vector<PolicyNames> choices;

  // The vhosts that are too large for the command to change in one piece, which it leaves to ContinueChange.
  std::vector<std::string> deferred;

  // How many objects a ContinueChange takes, or steps a ContinueImport unless it takes all.
  std::uint32_t step_size = 0;

  std::optional<Error> refusal;  // The leader could not decide, so the command fails.

  bool empty() const {
    return invalid_patterns.empty() && assignments.empty() && deferred.empty() && step_size == 0 && !refusal;
  }
  void fields(auto& visit) { visit(invalid_patterns, assignments, choices, deferred, step_size, refusal); }

  std::optional<PolicyNames> policies_for(std::string_view vhost, const PolicyTarget& target) const;
  bool defers(std::string_view vhost) const;
  Result<Pattern> pattern(std::string_view text) const;
};

cluster::Dependence dependence_of(const Command& command);

// `catalog` must hold all that the command depends on. No command is to change more than `step_size` objects that it
// does not name.
Decisions decide(const Catalog& catalog, const Command& command, std::uint32_t step_size);

// How many of its first steps one command can take without too much matching of policies. At least one.
std::size_t steps_within_match_limit(const Catalog& catalog, const Batch& batch);

// The patterns that the command would store, without repeats.
std::vector<std::string> patterns_in(const Command& command);

// Names something whose pattern the cluster has accepted and this node's library cannot compile. Empty if there is
// none.
std::string find_unusable_pattern(const Catalog& catalog);

}  // namespace warren::server
