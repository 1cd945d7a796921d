// A count that only rises, with how fast it rose between the last two ticks.
#pragma once

#include <cstdint>

namespace warren::server {

// The first reading of a source, or the first after it was silent, covers an unknown span of time. Its increase is
// added to the total but not to the rate, where it would show as a burst.
enum class Continuity : std::uint8_t { Continuous, AfterGap };

class Meter {
 public:
  // Follows a source's own count, which starts again from zero when the source does.
  void follow(std::uint64_t before, std::uint64_t now, Continuity continuity) {
    const std::uint64_t increase = now >= before ? now - before : now;
    total_ += increase;
    if (continuity == Continuity::Continuous) recent_ += static_cast<double>(increase);
  }

  void tick(double seconds) {
    rate_ = recent_ / seconds;
    recent_ = 0;
  }

  std::uint64_t total() const { return total_; }
  double rate() const { return rate_; }

 private:
  std::uint64_t total_ = 0;
  double recent_ = 0;
  double rate_ = 0;
};

}  // namespace warren::server
