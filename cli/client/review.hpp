// Shows what a change will cost before a command makes it. The node works that out: no command has words of its own.
#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>

#include "cli/client/client_command.hpp"

namespace warren::cli {

// A command that calls review() must have these two.
inline constexpr Argument dry_run_argument{"--dry-run", "Show what would happen, and change nothing",
                                           Argument::Kind::Switch};
inline constexpr Argument yes_argument{"--yes", "Do not ask, whatever it costs", Argument::Kind::Switch};

struct ApiChange {
  std::string method;
  std::string path;
  std::string body;
};

enum class Review : std::uint8_t {
  Stop,
  GoAhead,
  LossAccepted,  // A person has seen that messages will be lost, and has typed yes.
};

// Under --dry-run it prints the preview and says Stop. Otherwise it prints what the change would harm, if anything, and
// asks a person who typed the command for a yes. A script is never asked.
Review review(Invocation& call, const ApiChange& change);

// Reviews the change and makes it. False if nothing was changed.
bool review_and_apply(Invocation& call, const ApiChange& change);

// An answer of /api/preview, laid out for people. Empty for null, which stands for a release without previews.
std::string describe_preview(const nlohmann::json& preview);

}  // namespace warren::cli
