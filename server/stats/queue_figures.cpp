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

}  // namespace

bool QueueMeters::Metered::tick(std::chrono::seconds now, double elapsed) {
  bool moving = false;
  for (const auto& [meter, counter] : queue_meters) {
    (figures.*meter).tick(elapsed);
    moving = moving || (figures.*meter).rate() > 0;
  }
  const TimelineValues before = timeline.latest();
  const TimelineValues after{
      .ready = figures.report.ready,
      .unacknowledged = figures.report.unacknowledged,
      .published = before.published + figures.published.rate(),
      .delivered = before.delivered + figures.delivered.rate() + figures.fetched.rate(),
      .acknowledged = before.acknowledged + figures.acknowledged.rate(),
  };
  figures.ready_rate = change(before.ready, after.ready) / elapsed;
  figures.unacknowledged_rate = change(before.unacknowledged, after.unacknowledged) / elapsed;
  timeline.record(now, after);
  return moving || before != after;
}

std::optional<double> QueueFigures::seconds_to_drain(std::chrono::seconds now) const {
  // A queue that has only just begun to shrink was shorter ten seconds ago than it is now. Then use the last second's
  // rate.
  constexpr std::chrono::seconds window = 10s;
  const TimelineValues earlier = timeline->at(now - window).value_or(TimelineValues{});
  const double steady = change(messages(), earlier.ready + earlier.unacknowledged) / seconds_in(window);
  const double pace = steady > 0 ? steady : -growth_rate();
  if (pace <= 0 || messages() == 0) return std::nullopt;
  return static_cast<double>(messages()) / pace;
}

void QueueMeters::update(QueueReport report, Continuity continuity) {
  const Epoch known = epoch_of(report.queue);
  if (report.epoch < known) return;  // From a master that does not know yet that it was replaced.
  if (known && report.epoch > known) ++promotions_;

  const auto blank = metered_.contains(report.queue) ? std::nullopt : BlankReport::of(report);
  blank ? update_unused(report.queue, *blank) : update_metered(std::move(report), continuity);
}

void QueueMeters::update_unused(QueueId queue, const BlankReport& report) {
  if (!empty_since_now_) {
    Timeline empty;
    empty.record(now_, {});
    empty_since_now_ = std::make_shared<const Timeline>(std::move(empty));
  }
  unused_.try_emplace(queue, Unused{report, empty_since_now_}).first->second.report = report;
}

void QueueMeters::update_metered(QueueReport report, Continuity continuity) {
  const bool is_new = !epoch_of(report.queue);
  Metered& metered = metered_[report.queue];
  QueueFigures& figures = metered.figures;
  if (const auto unused = unused_.find(report.queue); unused != unused_.end()) {
    metered.timeline = *unused->second.timeline;
    unused_.erase(unused);
  }

  const QueueCounters before = report.epoch == figures.report.epoch ? figures.report.counters : QueueCounters{};
  for (const auto& [meter, counter] : queue_meters) {
    (figures.*meter).follow(before.*counter, report.counters.*counter, continuity);
    (total_.figures.*meter).follow(before.*counter, report.counters.*counter, continuity);
  }
  total_.figures.report.ready += report.ready - figures.report.ready;
  total_.figures.report.unacknowledged += report.unacknowledged - figures.report.unacknowledged;
  if (is_new && continuity == Continuity::AfterGap) {
    metered.timeline.record(now_, {.ready = report.ready, .unacknowledged = report.unacknowledged});
  }
  moving_.insert(report.queue);
  figures.report = std::move(report);
}

void QueueMeters::forget(QueueId queue) {
  unused_.erase(queue);
  const auto forgotten = metered_.extract(queue);
  if (!forgotten) return;
  total_.figures.report.ready -= forgotten.mapped().figures.report.ready;
  total_.figures.report.unacknowledged -= forgotten.mapped().figures.report.unacknowledged;
  moving_.erase(queue);
}

void QueueMeters::forget_if(const std::function<bool(QueueId)>& deleted) {
  boost::unordered::erase_if(unused_, [&](const auto& entry) { return deleted(entry.first); });
  for (auto next = metered_.begin(); next != metered_.end();) {
    if (const QueueId queue = next++->first; deleted(queue)) forget(queue);
  }
}

void QueueMeters::tick(std::chrono::seconds now, double elapsed_seconds) {
  now_ = now;
  empty_since_now_.reset();
  std::erase_if(moving_, [&](QueueId queue) { return !metered_.at(queue).tick(now, elapsed_seconds); });
  total_.tick(now, elapsed_seconds);
}

QueueFigures QueueMeters::of(QueueId queue) const {
  if (const auto metered = metered_.find(queue); metered != metered_.end()) return metered->second.figures;
  const auto unused = unused_.find(queue);
  if (unused == unused_.end()) return unknown_.figures;
  return {.report = unused->second.report.whole(queue), .timeline = unused->second.timeline.get()};
}

Epoch QueueMeters::epoch_of(QueueId queue) const {
  if (const auto metered = metered_.find(queue); metered != metered_.end()) return metered->second.figures.report.epoch;
  const auto unused = unused_.find(queue);
  return unused == unused_.end() ? Epoch() : unused->second.report.epoch();
}

}  // namespace warren::server
