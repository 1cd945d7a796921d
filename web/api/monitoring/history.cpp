#include "web/api/monitoring/history.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "server/node/node.hpp"
#include "server/stats/statistics.hpp"
#include "web/api/monitoring/totals.hpp"
#include "web/api/routes.hpp"

namespace warren::web {
namespace {

constexpr std::int64_t max_samples = 1500;

std::optional<server::TimelineValues> sum_at(const Timelines& timelines, std::chrono::seconds time) {
  std::optional<server::TimelineValues> sum;
  for (const server::Timeline* timeline : timelines) {
    const auto levels = timeline->at(time);
    if (!levels) continue;
    if (!sum) sum.emplace();
    sum->ready += levels->ready;
    sum->unacknowledged += levels->unacknowledged;
    sum->published += levels->published;
    sum->delivered += levels->delivered;
    sum->acknowledged += levels->acknowledged;
  }
  return sum;
}

// In columns, as charts take them. The points lie on whole steps, but for the last, which is the latest tick. Unless
// the timelines are `complete`, a depth is only a lower bound, and one of zero is left out.
Result<> reply_with_history(Context& context, const Request& request, const Reply& reply, const Timelines& timelines,
                            bool complete) {
  const auto span = request.number("seconds", 60, 1, server::Timeline::reach.count());
  WARREN_TRY(span);
  const server::Statistics& statistics = context.node.statistics();
  const std::chrono::seconds step = server::Timeline::step_for(std::chrono::seconds(*span));
  const std::chrono::seconds end = statistics.last_tick();
  const auto start = std::chrono::round<std::chrono::seconds>(statistics.timeline_start().time_since_epoch());

  Json history = {{"step_seconds", step.count()}};
  std::chrono::seconds time = (end - std::chrono::seconds(*span)) / step * step - step;
  server::TimelineValues before = sum_at(timelines, time).value_or(server::TimelineValues());
  while (time < end) {
    const std::chrono::seconds width = std::min(step, end - time);
    time += width;
    const auto known = sum_at(timelines, time);
    const server::TimelineValues now = known.value_or(server::TimelineValues());
    const auto rate = [&](double server::TimelineValues::* sum) {
      return std::round((now.*sum - before.*sum) / seconds_in(width) * 10) / 10;
    };
    const auto put = [&](const char* column, const Json& value) { history[column].push_back(known ? value : Json()); };
    const auto depth = [&](std::uint64_t messages) { return complete || messages > 0 ? Json(messages) : Json(); };
    history["time"].push_back((start + time).count());
    put("messages_ready", depth(now.ready));
    put("messages_unacknowledged", depth(now.unacknowledged));
    put("publish_rate", rate(&server::TimelineValues::published));
    put("deliver_rate", rate(&server::TimelineValues::delivered));
    put("ack_rate", rate(&server::TimelineValues::acknowledged));
    before = now;
  }
  reply.json(history);
  return {};
}

bool has_uncounted_queues(Context& context, const Request& request) {
  const auto catalog = context.node.metadata().read();
  return Totals(context, vhosts_in_scope(*catalog, request)).queues_uncounted > 0;
}

Result<> show_history(Context& context, const Request& request, Reply reply) {
  const bool complete = !has_uncounted_queues(context, request);
  return reply_with_history(context, request, reply, visible_timelines(context, request), complete);
}

Result<> show_queue_history(Context& context, const Request& request, Reply reply) {
  const auto queue = context.node.metadata().read()->queue(request.at("vhost"), request.at("queue"));
  if (!queue) return not_found();
  const server::Statistics& statistics = context.node.statistics();
  const bool known = statistics.freshness_of(*queue, *context.node.consensus().view()) != server::Freshness::Unknown;
  return reply_with_history(context, request, reply, {statistics.queues().of(queue->id).timeline}, known);
}

struct ChartPoint {
  std::int64_t timestamp_ms = 0;
  server::TimelineValues levels;
};

// Newest first, as far back as anything is known. None unless the request has both options.
Result<std::vector<ChartPoint>> sampled_moments(Context& context, const Request& request, const std::string& prefix,
                                                const Timelines& timelines) {
  const auto age = request.number(prefix + "_age", 0, 1, server::Timeline::reach.count());
  const auto step = request.number(prefix + "_incr", 0, 1, server::Timeline::reach.count());
  WARREN_TRY(age);
  WARREN_TRY(step);
  std::vector<ChartPoint> points;
  if (*age == 0 || *step == 0) return points;
  if (*age / *step > max_samples) {
    return Error{ErrorCode::Invalid,
                 fmt::format("That is more than {} samples: raise '{}_incr'.", max_samples, prefix)};
  }
  const server::Statistics& statistics = context.node.statistics();
  for (std::int64_t back = 0; back <= *age; back += *step) {
    const std::chrono::seconds time = statistics.last_tick() - std::chrono::seconds(back);
    const auto levels = sum_at(timelines, time);
    if (!levels) break;
    points.push_back({(statistics.timeline_start() + time).time_since_epoch().count(), *levels});
  }
  return points;
}

void put_series(Json& details, const std::vector<ChartPoint>& points,
                const std::function<double(const server::TimelineValues&)>& value_of) {
  if (points.empty()) return;
  double sum = 0;
  for (const auto& [timestamp_ms, levels] : points) {
    details["samples"].push_back({{"sample", std::llround(value_of(levels))}, {"timestamp", timestamp_ms}});
    sum += value_of(levels);
  }
  const double seconds = seconds_in(Milliseconds(points.front().timestamp_ms - points.back().timestamp_ms));
  details["avg"] = sum / static_cast<double>(points.size());
  details["avg_rate"] = seconds > 0 ? (value_of(points.front().levels) - value_of(points.back().levels)) / seconds : 0;
}

constexpr std::array history_table = {
    Route{Method::Get, "/api/history", Access::Management, show_history, "Show all queues' depth and rates over time",
          "seconds"},
    Route{Method::Get, "/api/queues/{vhost}/{queue}/history", Access::Management, show_queue_history,
          "Show a queue's depth and rates over time", "seconds"},
};

}  // namespace

Timelines visible_timelines(Context& context, const Request& request) {
  const server::QueueMeters& meters = context.node.statistics().queues();
  if (request.caller.monitoring) return {meters.total().timeline};
  Timelines timelines;
  const auto catalog = context.node.metadata().read();
  for (const server::Vhost* vhost : vhosts_in_scope(*catalog, request)) {
    for (const auto& [name, queue] : vhost->queues) timelines.push_back(meters.of(queue->id).timeline);
  }
  return timelines;
}

Result<> put_samples(Json& depths, Json& stats, Context& context, const Request& request, const Timelines& timelines) {
  using server::TimelineValues;
  const auto lengths = sampled_moments(context, request, "lengths", timelines);
  const auto rates = sampled_moments(context, request, "msg_rates", timelines);
  WARREN_TRY(lengths);
  WARREN_TRY(rates);
  put_series(depths["messages_details"], *lengths,
             [](const TimelineValues& at) { return static_cast<double>(at.ready + at.unacknowledged); });
  put_series(depths["messages_ready_details"], *lengths,
             [](const TimelineValues& at) { return static_cast<double>(at.ready); });
  put_series(depths["messages_unacknowledged_details"], *lengths,
             [](const TimelineValues& at) { return static_cast<double>(at.unacknowledged); });
  put_series(stats["publish_details"], *rates, &TimelineValues::published);
  put_series(stats["deliver_get_details"], *rates, &TimelineValues::delivered);
  put_series(stats["ack_details"], *rates, &TimelineValues::acknowledged);
  return {};
}

Routes history_routes() { return history_table; }

}  // namespace warren::web
