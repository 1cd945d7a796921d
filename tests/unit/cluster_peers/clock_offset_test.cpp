#include "cluster/peers/clock_offset.hpp"

#include <doctest/doctest.h>

namespace warren::cluster {
namespace {

void add_heartbeats(ClockOffset& clock, int count, Milliseconds offset, Milliseconds in_transit) {
  const WallTime sent(1000h);
  for (int i = 0; i < count; ++i) clock.add_heartbeat(sent + offset, sent + in_transit);
}

TEST_CASE("heartbeats that were held up do not make a clock look wrong") {
  ClockOffset clock;
  add_heartbeats(clock, 12, 0s, 30s);
  CHECK(clock.estimate() == 0ms);
  add_heartbeats(clock, 8, 0s, 1ms);
  CHECK(clock.estimate() == 0ms);
  CHECK(!clock_skew_warning("n2", clock.estimate()));
}

TEST_CASE("the estimate follows a clock that is set, and ignores jitter") {
  ClockOffset clock;
  add_heartbeats(clock, 20, -1h, 0ms);
  add_heartbeats(clock, 20, -1h, 40ms);
  CHECK(clock.estimate() == -1h);
  CHECK(clock_skew_warning("n2", clock.estimate())->starts_with("the clock of n2 is 3600 s behind"));
  add_heartbeats(clock, 20, 0s, 0ms);
  CHECK(clock.estimate() == 0ms);
}

TEST_CASE("the most distant time in a heartbeat still reads as a clock that is behind") {
  ClockOffset clock;
  for (int i = 0; i < 20; ++i) clock.add_heartbeat(WallTime::min(), WallTime(1000h));
  CHECK(clock.estimate() < -1000h);
}

}  // namespace
}  // namespace warren::cluster
