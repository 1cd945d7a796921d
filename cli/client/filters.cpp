#include "cli/client/filters.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/client/not_found.hpp"

namespace warren::cli {

std::optional<std::string> missing_queue(Invocation& call) {
  if (!call.has("--queue")) return std::nullopt;
  const auto path_in = [&](const std::string& vhost) { return api_path({"queues", vhost, call["--queue"]}); };
  if (call.has("--vhost")) {
    const std::string path = path_in(call["--vhost"]);
    return call.api().lacks(path) ? describe_not_found(path) : std::nullopt;
  }
  for (const auto& vhost : call.api().get("vhosts?columns=name")) {
    if (!call.api().lacks(path_in(vhost.at("name").get<std::string>()))) return std::nullopt;
  }
  return fmt::format("there is no queue '{}' in any vhost that you can see", call["--queue"]);
}

void warn_if_missing(Invocation& call, const std::string& option, std::string_view collection) {
  if (!call.has(option)) return;
  const std::string path = api_path({collection, call[option]});
  if (call.api().lacks(path)) print_warning(describe_not_found(path));
}

void print_warning(const std::optional<std::string>& sentence) {
  if (sentence) fmt::print(stderr, "Warning: {}.\n", text::printable(*sentence));
}

}  // namespace warren::cli
