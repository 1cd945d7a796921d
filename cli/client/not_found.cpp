#include "cli/client/not_found.hpp"

#include <fmt/args.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "web/url.hpp"

namespace warren::cli {
namespace {

struct Absence {
  std::string_view pattern;   // How the path begins. A star stands for any one segment.
  std::string_view sentence;  // {0} is the segment of the first star, and so on.
};

// The first that matches is taken.
constexpr Absence absences[] = {
    {"queues/*/*", "there is no queue '{1}' in vhost '{0}'"},
    {"exchanges/*/*", "there is no exchange '{1}' in vhost '{0}'"},
    {"policies/*/*", "there is no policy '{1}' in vhost '{0}'"},
    {"parameters/shovel/*/*", "there is no shovel '{1}' in vhost '{0}'"},
    {"parameters/federation-upstream/*/*", "there is no upstream '{1}' in vhost '{0}'"},
    {"bindings/*/e/*/*/*/*", "there is no such binding from '{1}' to '{3}' in vhost '{0}'"},
    {"bindings/*/e/*/q/*", "there is no exchange '{1}' or no queue '{2}' in vhost '{0}'"},
    {"bindings/*/e/*/e/*", "there is no exchange '{1}' or no exchange '{2}' in vhost '{0}'"},
    {"permissions/*/*", "there is no user '{1}'"},
    {"users/*", "there is no user '{0}'"},
    {"nodes/*", "there is no node '{0}' in the cluster"},
    {"jobs/*", "there is no job '{0}'"},
    {"connections/username/*", "there is no user '{0}'"},
    {"connections/*", "there is no connection '{0}'"},
    {"vhosts/*", "there is no vhost '{0}'"},
    {"queues/*", "there is no vhost '{0}'"},
    {"exchanges/*", "there is no vhost '{0}'"},
    {"bindings/*", "there is no vhost '{0}'"},
    {"policies/*", "there is no vhost '{0}'"},
    {"consumers/*", "there is no vhost '{0}'"},
    {"shovels/*", "there is no vhost '{0}'"},
    {"federation-links/*", "there is no vhost '{0}'"},
    {"parameters/federation-upstream/*", "there is no vhost '{0}'"},
    {"definitions/*", "there is no vhost '{0}'"},
};

std::vector<std::string_view> segments_of(std::string_view path) {
  std::vector<std::string_view> segments;
  for (std::size_t begin = 0; begin <= path.size(); begin += segments.back().size() + 1) {
    segments.push_back(path.substr(begin, path.find('/', begin) - begin));
  }
  return segments;
}

}  // namespace

std::optional<std::string> describe_not_found(std::string_view path) {
  const auto segments = segments_of(path.substr(0, path.find('?')));
  const auto fits = [](std::string_view wanted, std::string_view given) { return wanted == "*" || wanted == given; };
  for (const auto& [pattern, sentence] : absences) {
    const auto wanted = segments_of(pattern);
    if (wanted.size() > segments.size() || !std::equal(wanted.begin(), wanted.end(), segments.begin(), fits)) continue;
    fmt::dynamic_format_arg_store<fmt::format_context> names;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (wanted[i] != "*") continue;
      const auto name = web::percent_decode(segments[i]);
      names.push_back(name ? *name : std::string(segments[i]));
    }
    return fmt::vformat(sentence, names);
  }
  return std::nullopt;
}

std::optional<std::string> enclosing_vhost(std::string_view path) {
  constexpr std::array<std::string_view, 5> kinds{"queues", "exchanges", "bindings", "policies", "permissions"};
  const auto segments = segments_of(path.substr(0, path.find('?')));
  if (segments.size() > 3 && segments[0] == "parameters") return fmt::format("vhosts/{}", segments[2]);
  if (segments.size() < 3 || std::ranges::count(kinds, segments[0]) == 0) return std::nullopt;
  return fmt::format("vhosts/{}", segments[1]);
}

}  // namespace warren::cli
