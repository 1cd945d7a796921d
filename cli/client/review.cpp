#include "cli/client/review.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cli/client/table.hpp"
#include "cli/command.hpp"

namespace warren::cli {
namespace {

// A script that is started at a terminal has that terminal too, and must not stop at a question. But only an
// interactive shell gives each command a process group of its own. `ssh -t` and `docker exec -t` give it a whole
// session, and scripts use those.
bool typed_by_a_person() {
  return ::isatty(STDIN_FILENO) != 0 && ::isatty(STDERR_FILENO) != 0 && ::getpgrp() == ::getpid() &&
         ::getsid(0) != ::getpid();
}

std::string item_line(const nlohmann::json& item) {
  std::string line = "    " + shown(item, "/name");
  if (!item.at("vhost").is_null()) line += " in " + shown(item, "/vhost");
  if (item.contains("messages")) {
    const std::string precision = item.at("precision");
    const char* qualifier = precision == "at_most" ? "up to " : precision == "last_known" ? "last known " : "";
    line += fmt::format(", messages: {}{}", qualifier, precision == "unknown" ? precision : shown(item, "/messages"));
  }
  return line + (item.contains("detail") ? fmt::format(" ({})\n", shown(item, "/detail")) : "\n");
}

bool has_severity(const nlohmann::json& preview, const char* severity) {
  if (!preview.contains("consequences")) return false;
  const auto& all = preview["consequences"];
  return std::any_of(all.begin(), all.end(), [&](const auto& each) { return each.at("severity") == severity; });
}

}  // namespace

std::string describe_preview(const nlohmann::json& preview) {
  if (!preview.contains("consequences")) return {};
  std::string lines;
  for (const auto& consequence : preview["consequences"]) {
    const auto& severity = consequence.at("severity");
    const char* label = severity == "loss" ? "Loss: " : severity == "warning" ? "Warning: " : "";
    lines += fmt::format("{}{}\n", label, shown(consequence, "/text"));
    if (severity == "info" || consequence.at("items").size() < 2) continue;
    for (const auto& item : consequence["items"]) lines += item_line(item);
  }
  if (!preview.at("summary").is_null()) lines += shown(preview, "/summary") + "\n";
  return lines;
}

Review review(Invocation& call, const ApiChange& change) {
  if (call.has("--dry-run")) {
    const nlohmann::json preview = call.api().preview(change.method, change.path, change.body);
    if (preview.is_null()) throw Failure("this node's release cannot preview a change; nothing was changed");
    call.print(preview, describe_preview(preview) + "Nothing was changed.");
    return Review::Stop;
  }

  const bool asks = typed_by_a_person() && !call.has("--yes");
  nlohmann::json preview;
  try {
    preview = call.api().preview(change.method, change.path, change.body);
  } catch (const Failure& failure) {
    // A script goes on to the real request, which may wait out an election that its preview could not.
    if (failure.exit() == Exit::Unreachable || asks) throw;
  }
  if (!has_severity(preview, "loss") && !has_severity(preview, "warning")) return Review::GoAhead;
  fmt::print(stderr, "{}", describe_preview(preview));
  if (asks) ask_for_yes();
  return asks && has_severity(preview, "loss") ? Review::LossAccepted : Review::GoAhead;
}

bool review_and_apply(Invocation& call, const ApiChange& change) {
  if (review(call, change) == Review::Stop) return false;
  call.api().call(change.method, change.path, change.body);
  return true;
}

}  // namespace warren::cli
