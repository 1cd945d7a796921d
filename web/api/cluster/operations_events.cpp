#include "web/api/cluster/operations_events.hpp"

#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <limits>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "server/node/node.hpp"
#include "web/context.hpp"

namespace warren::web {
namespace {

std::string_view severity_of(const server::Event& event) {
  constexpr std::array<std::string_view, 3> errors = {"promoted_with_loss", "replica_lost", "set_aside"};
  constexpr std::array<std::string_view, 5> warnings = {"promoted", "mirror_dropped", "master_stopped", "queue_deleted",
                                                        "move_cancelled"};
  if (std::ranges::count(errors, event.action) > 0) return "error";
  const bool alarming = event.kind == server::EventKind::Alarm && !event.action.ends_with("cleared");
  return alarming || std::ranges::count(warnings, event.action) > 0 ? "warning" : "info";
}

std::string iso_8601(WallTime time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(seconds), time.time_since_epoch().count() % 1000);
}

Json event_json(const server::Event& event) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return {{"id", event.id},
          {"time", iso_8601(event.time)},
          {"timestamp", event.time.time_since_epoch().count()},
          {"kind", server::name_of(event.kind)},
          {"action", event.action},
          {"severity", severity_of(event)},
          {"node", or_null(event.node)},
          {"vhost", or_null(event.vhost)},
          {"name", or_null(event.name)},
          {"author", or_null(event.author)},
          {"text", event.text},
          {"count", event.count}};
}

Result<> check_event_kind(std::string_view kind) {
  std::vector<std::string_view> kinds;
  kinds.reserve(server::event_kinds.size());
  for (const server::EventKind known : server::event_kinds) kinds.push_back(server::name_of(known));
  if (kind.empty() || std::ranges::count(kinds, kind) > 0) return {};
  return Error{ErrorCode::Invalid, fmt::format("unknown kind '{}': use {}", kind, fmt::join(kinds, ", "))};
}

bool asked_for(const server::Event& event, const Request& request) {
  const auto matches = [&](std::string_view option, std::string_view value) {
    return request.option(option).empty() || request.option(option) == value;
  };
  const std::string_view queue = event.kind == server::EventKind::Policy ? std::string_view() : event.name;
  return matches("vhost", event.vhost) && matches("queue", queue) && matches("node", event.node) &&
         matches("kind", server::name_of(event.kind));
}

}  // namespace

Result<> list_events(Context& context, const Request& request, Reply reply) {
  constexpr auto most_events = static_cast<std::int64_t>(server::History::events_per_kind * server::event_kinds.size());
  const auto limit = request.number("limit", 100, 1, most_events);
  WARREN_TRY(limit);
  const auto after = request.number("after", 0, 0, std::numeric_limits<std::int64_t>::max());
  WARREN_TRY(after);
  WARREN_TRY(check_event_kind(request.option("kind")));

  // A copy, because asking what the caller may see takes the catalog's lock again.
  const server::History history = context.node.metadata().read()->history;
  Json events = Json::array();
  for (const server::Event* event : history.newest_first()) {
    if (std::cmp_less_equal(event->id, *after) || std::cmp_equal(events.size(), *limit)) break;
    if (!asked_for(*event, request)) continue;
    const bool seen =
        request.caller.monitoring || (!event->vhost.empty() && context.sees(request.caller, event->vhost));
    if (seen) events.push_back(event_json(*event));
  }
  reply.json(events);
  return {};
}

}  // namespace warren::web
