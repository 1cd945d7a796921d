// Depth and traffic over the last day, for charts. A sample is kept only when something changed, and old ones are
// thinned out, so an idle queue holds one sample and the busiest about 280.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/time.hpp"

namespace warren::server {

struct TimelineValues {
  std::uint64_t ready = 0;
  std::uint64_t unacknowledged = 0;
  double published = 0;  // These three are running sums of the rate at each tick.
  double delivered = 0;
  double acknowledged = 0;

  bool operator==(const TimelineValues&) const = default;
};

class Timeline {
 public:
  static constexpr std::chrono::seconds reach = 24h;

  // How far apart the points of a chart must be that goes back so far.
  static std::chrono::seconds step_for(std::chrono::seconds span);

  // Times count from any fixed start, and must not go back.
  void record(std::chrono::seconds time, const TimelineValues& levels);

  // Nothing before the first sample.
  std::optional<TimelineValues> at(std::chrono::seconds time) const;
  TimelineValues latest() const { return samples_.empty() ? TimelineValues{} : samples_.back().levels; }
  std::size_t size() const { return samples_.size(); }

 private:
  struct Sample {
    std::chrono::seconds time;
    TimelineValues levels;
  };

  void thin_out(std::chrono::seconds now);

  std::vector<Sample> samples_;
};

}  // namespace warren::server
