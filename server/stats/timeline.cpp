#include "server/stats/timeline.hpp"

#include <algorithm>
#include <array>

namespace warren::server {
namespace {

struct Resolution {
  std::chrono::seconds span;
  std::chrono::seconds step;
};

// Each step divides the next, so that a coarse chart finds its samples among the fine ones.
constexpr std::array<Resolution, 4> resolutions = {{{60s, 1s}, {10min, 10s}, {1h, 1min}, {Timeline::reach, 15min}}};

constexpr std::size_t samples_between_thinnings = 16;

// A chart's first point needs the sample one step before it, and its points lie on whole steps.
std::optional<std::chrono::seconds> step_at_age(std::chrono::seconds age) {
  for (const auto& [span, step] : resolutions) {
    if (age <= span + 2 * step) return step;
  }
  return std::nullopt;
}

}  // namespace

std::chrono::seconds Timeline::step_for(std::chrono::seconds span) {
  const auto found = std::ranges::find_if(resolutions, [&](const Resolution& each) { return span <= each.span; });
  return (found == resolutions.end() ? resolutions.back() : *found).step;
}

void Timeline::record(std::chrono::seconds time, const TimelineValues& levels) {
  if (!samples_.empty() && samples_.back().levels == levels) return;
  if (samples_.size() == samples_.capacity() && samples_.size() >= samples_between_thinnings) {
    thin_out(time);
    samples_.reserve(samples_.size() + samples_between_thinnings);
  }
  samples_.push_back({time, levels});
}

// Keeps the last sample at or before each whole step, and the last one from beyond the reach.
void Timeline::thin_out(std::chrono::seconds now) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i + 1 < samples_.size(); ++i) {
    const std::chrono::seconds time = samples_[i].time;
    const std::chrono::seconds next = samples_[i + 1].time;
    if (!step_at_age(now - next)) continue;
    const std::chrono::seconds step = step_at_age(now - time).value_or(1s);
    if ((time + step - 1s) / step != (next + step - 1s) / step) samples_[kept++] = samples_[i];
  }
  samples_[kept++] = samples_.back();
  samples_.resize(kept);
}

std::optional<TimelineValues> Timeline::at(std::chrono::seconds time) const {
  const auto after = std::ranges::upper_bound(samples_, time, {}, &Sample::time);
  if (after == samples_.begin()) return std::nullopt;
  return std::prev(after)->levels;
}

}  // namespace warren::server
