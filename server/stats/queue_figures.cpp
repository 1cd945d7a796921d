#include "server/stats/queue_figures.hpp"

#include <array>
#include <utility>

namespace warren::server {
namespace {

constexpr std::array<std::pair<Meter QueueFigures::*, std::uint64_t QueueCounters::*>, 7> queue_meters = {{
    {&QueueFigures::published, &QueueCounters::published},
    {&QueueFigures::delivered, &QueueCounters::delivered},
    {&QueueFigures::fetched, &QueueCounters::fetched},
    {&QueueFigures::acknowledged, &QueueCounters::acknowledged},
    {&QueueFigures::redelivered, &QueueCounters::redelivered},
    {&QueueFigures::dead_lettered, &QueueCounters::dead_lettered},
    {&QueueFigures::duplicates, &QueueCounters::duplicates},
}};

double change(std::uint64_t from, std::uint64_t to) { return static_cast<double>(to) - static_cast<double>(from); }

// Returns whether any rate is other than zero.
bool tick_figures(QueueFigures& figures, std::chrono::seconds now, double elapsed) {
  bool moving = false;
  for (const auto& [meter, counter] : queue_meters) {
    (figures.*meter).tick(elapsed);
    moving = moving || (figures.*meter).rate() > 0;
  }
  const TimelineValues before = figures.timeline.latest();
  const TimelineValues after{
      .ready = figures.report.ready,
      .unacknowledged = figures.report.unacknowledged,
      .published = before.published + figures.published.rate(),
      .delivered = before.delivered + figures.delivered.rate() + figures.fetched.rate(),
      .acknowledged = before.acknowledged + figures.acknowledged.rate(),
  };
  figures.ready_rate = change(before.ready, after.ready) / elapsed;
  figures.unacknowledged_rate = change(before.unacknowledged, after.unacknowledged) / elapsed;
  figures.timeline.record(now, after);
  return moving || before != after;
}

}  // namespace

std::optional<double> QueueFigures::seconds_to_drain(std::chrono::seconds now) const {
  // A queue that has only just begun to shrink was shorter ten seconds ago than it is now. Then use the last second's
  // rate.
  constexpr std::chrono::seconds window = 10s;
  const TimelineValues earlier = timeline.at(now - window).value_or(TimelineValues{});
  const double steady = change(messages(), earlier.ready + earlier.unacknowledged) / seconds_in(window);
  const double pace = steady > 0 ? steady : -growth_rate();
  if (pace <= 0 || messages() == 0) return std::nullopt;
  return static_cast<double>(messages()) / pace;
}

void QueueMeters::update(QueueReport report, Continuity continuity) {
  const auto [place, is_new] = figures_.try_emplace(report.queue);
  QueueFigures& figures = place->second;
  if (report.epoch < figures.report.epoch) return;  // From a master that does not know yet that it was replaced.
  if (!is_new && report.epoch > figures.report.epoch) ++promotions_;

  const QueueCounters before = report.epoch == figures.report.epoch ? figures.report.counters : QueueCounters{};
  for (const auto& [meter, counter] : queue_meters) {
    (figures.*meter).follow(before.*counter, report.counters.*counter, continuity);
    (total_.*meter).follow(before.*counter, report.counters.*counter, continuity);
  }
  total_.report.ready += report.ready - figures.report.ready;
  total_.report.unacknowledged += report.unacknowledged - figures.report.unacknowledged;
  if (is_new && continuity == Continuity::AfterGap) {
    figures.timeline.record(now_, {.ready = report.ready, .unacknowledged = report.unacknowledged});
  }
  moving_.insert(report.queue);
  figures.report = std::move(report);
}

void QueueMeters::forget(QueueId queue) {
  const auto forgotten = figures_.extract(queue);
  if (!forgotten) return;
  total_.report.ready -= forgotten.mapped().report.ready;
  total_.report.unacknowledged -= forgotten.mapped().report.unacknowledged;
  moving_.erase(queue);
}

void QueueMeters::forget_if(const std::function<bool(QueueId)>& deleted) {
  for (auto next = figures_.begin(); next != figures_.end();) {
    if (const QueueId queue = next++->first; deleted(queue)) forget(queue);
  }
}

void QueueMeters::tick(std::chrono::seconds now, double elapsed_seconds) {
  now_ = now;
  std::erase_if(moving_, [&](QueueId queue) { return !tick_figures(figures_.at(queue), now, elapsed_seconds); });
  tick_figures(total_, now, elapsed_seconds);
}

const QueueFigures& QueueMeters::of(QueueId queue) const {
  const auto found = figures_.find(queue);
  return found == figures_.end() ? unknown_ : found->second;
}

}  // namespace warren::server
