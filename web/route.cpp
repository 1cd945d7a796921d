#include "web/route.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.hpp"

namespace warren::web {
namespace {

bool is_placeholder(std::string_view part) { return part.starts_with('{'); }

std::optional<Parameters> match_path(std::string_view path, const std::vector<std::string>& segments) {
  const auto parts = text::split(path.substr(1), '/');
  if (parts.size() != segments.size()) return std::nullopt;
  Parameters values;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (!is_placeholder(parts[i])) {
      if (parts[i] != segments[i]) return std::nullopt;
      continue;
    }
    const std::string_view name = parts[i].substr(1, parts[i].size() - 2);
    const bool names_exchange = name == "exchange" || name == "source";
    if (segments[i].empty() && !names_exchange) return std::nullopt;
    values.emplace(name, names_exchange && segments[i] == "amq.default" ? "" : segments[i]);
  }
  return values;
}

bool more_literal(std::string_view a, std::string_view b) {
  return std::ranges::lexicographical_compare(text::split(a, '/'), text::split(b, '/'), {}, is_placeholder,
                                              is_placeholder);
}

}  // namespace

std::string_view name_of(Method method) {
  constexpr std::array<std::string_view, 4> names = {"GET", "PUT", "POST", "DELETE"};
  return names.at(static_cast<std::size_t>(method));
}

RouteMatch find_route(Routes routes, std::string_view method, const std::vector<std::string>& segments) {
  RouteMatch best;
  for (const Route& route : routes) {
    auto values = match_path(route.path, segments);
    if (!values) continue;
    best.methods.insert(route.method);
    if (name_of(route.method) != (method == "HEAD" ? "GET" : method)) continue;
    if (best.route && !more_literal(route.path, best.route->path)) continue;
    best.route = &route;
    best.values = *std::move(values);
  }
  return best;
}

}  // namespace warren::web
