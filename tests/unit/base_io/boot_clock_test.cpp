#include <doctest/doctest.h>

#include <ctime>

#include "base/io/event_loop.hpp"

namespace warren {
namespace {

TEST_CASE("an event loop tells the time by the clock that goes on while the machine is suspended") {
  const auto since_boot = [] {
    timespec now{};
    ::clock_gettime(CLOCK_BOOTTIME, &now);
    return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec);
  };
  const EventLoop loop("test");
  const Duration before = since_boot();
  const Duration told = loop.now().time_since_epoch();
  CHECK(before <= told);
  CHECK(told <= since_boot());
}

}  // namespace
}  // namespace warren
