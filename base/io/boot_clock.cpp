#include "base/io/boot_clock.hpp"

#include <sys/timerfd.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <ctime>
#include <utility>

#include "base/check.hpp"

namespace warren {

TimePoint boot_clock_now() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return TimePoint(std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec));
}

BootClockTimer::BootClockTimer(boost::asio::io_context& context, std::function<void()> on_expiry)
    : descriptor_(context, ::timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC | TFD_NONBLOCK)),
      on_expiry_(std::move(on_expiry)) {
  await_expiry();
}

void BootClockTimer::expire_at(TimePoint when) {
  const TimePoint now = boot_clock_now();
  const Duration delay = std::max(when, now + 1ns) - now;  // Zero would disarm the timer.
  const itimerspec setting{.it_interval = {}, .it_value = {.tv_sec = delay / 1s, .tv_nsec = (delay % 1s).count()}};
  const int failed = ::timerfd_settime(descriptor_.native_handle(), 0, &setting, nullptr);
  WARREN_CHECK(failed == 0, "a timer takes any positive delay");
}

void BootClockTimer::await_expiry() {
  descriptor_.async_read_some(boost::asio::buffer(&expirations_, sizeof expirations_),
                              [this](boost::system::error_code failure, std::size_t) {
                                if (failure) throw boost::system::system_error(failure);
                                on_expiry_();
                                await_expiry();
                              });
}

}  // namespace warren
