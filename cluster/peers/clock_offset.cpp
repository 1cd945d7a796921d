#include "cluster/peers/clock_offset.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace warren::cluster {
namespace {

// A node that was frozen first reads stale heartbeats. A peer gives a connection up after ten unanswered ones, so a
// sample of this size always has fresh ones too.
constexpr int heartbeats_per_estimate = 20;

constexpr Milliseconds smallest_offset_change = 250ms;
constexpr Milliseconds smallest_skew = 2s;

}  // namespace

// Time in transit only ever makes a peer look further behind, so the highest reading is the best.
void ClockOffset::add_heartbeat(WallTime sent_at, WallTime received_at) {
  constexpr Milliseconds widest = std::chrono::years(1000);  // The peer's time is outside input, and must not overflow.
  highest_ = std::max(highest_, std::clamp(sent_at, received_at - widest, received_at + widest) - received_at);
  if (++heartbeats_ < heartbeats_per_estimate) return;
  if (std::chrono::abs(highest_ - estimate_) >= smallest_offset_change) estimate_ = highest_;
  heartbeats_ = 0;
  highest_ = Milliseconds::min();
}

std::optional<std::string> clock_skew_warning(std::string_view peer, Milliseconds offset) {
  if (std::chrono::abs(offset) < smallest_skew) return std::nullopt;
  return fmt::format("the clock of {} is {} s {} this node's: keep the clocks in step, for example with NTP", peer,
                     std::chrono::round<std::chrono::seconds>(std::chrono::abs(offset)).count(),
                     offset > 0ms ? "ahead of" : "behind");
}

}  // namespace warren::cluster
