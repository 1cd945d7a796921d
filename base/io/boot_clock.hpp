// The clock of real event loops. Unlike std::chrono::steady_clock it goes on while the machine is suspended, so a node
// that wakes up knows that its lease has run out.
#pragma once

#include <boost/asio/posix/stream_descriptor.hpp>
#include <cstdint>
#include <functional>

#include "base/time.hpp"

namespace warren {

TimePoint boot_clock_now();

// A timer on that clock. It belongs to the thread that runs the context.
class BootClockTimer {
 public:
  BootClockTimer(boost::asio::io_context& context, std::function<void()> on_expiry);

  // Replaces the time that was set before. A time in the past expires at once.
  void expire_at(TimePoint when);

 private:
  void await_expiry();

  boost::asio::posix::stream_descriptor descriptor_;
  std::function<void()> on_expiry_;
  std::uint64_t expirations_ = 0;
};

}  // namespace warren
