// Estimates how far a peer's wall clock is ahead of this node's, from the times in its heartbeats. No I/O.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"

namespace warren::cluster {

class ClockOffset {
 public:
  void add_heartbeat(WallTime sent_at, WallTime received_at);

  // Negative if the peer is behind. It starts at zero and moves only by 250 ms or more, so that clocks that are in
  // step never change the view of the cluster.
  Milliseconds estimate() const { return estimate_; }

 private:
  int heartbeats_ = 0;
  Milliseconds highest_ = Milliseconds::min();
  Milliseconds estimate_{0};
};

// A sentence for the operator if the offset is two seconds or more, either way.
std::optional<std::string> clock_skew_warning(std::string_view peer, Milliseconds offset);

}  // namespace warren::cluster
