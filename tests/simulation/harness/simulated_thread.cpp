#include "tests/simulation/harness/simulated_thread.hpp"

#include <utility>

#include "base/log.hpp"
#include "base/log_format.hpp"

namespace warren::test {

void speak_as(const std::string& who, TimePoint now) {
  if (!log::enabled(log::Level::Error)) return;
  log::set_format(log::Format::Text, fmt::format("{:.4f} {}", seconds_in(now - VirtualTime().now()), who));
}

SimulatedThread::SimulatedThread(VirtualTime& time, const Milliseconds& clock_error, std::string node, Lag lag,
                                 std::uint64_t seed)
    : time_(time), clock_error_(clock_error), executor_(time), node_(std::move(node)), lag_(lag), random_(seed) {}

void SimulatedThread::post(Task task) {
  if (holds_ == 0 && random_.one_in(lag_.one_in)) {
    hold();
    const Duration delay(1 + random_.below(static_cast<std::uint64_t>(lag_.longest.count())));
    time_.after(delay, lifetime_.guard([this] { release(); }));
  }
  executor_.post(traced(std::move(task)));
}

void SimulatedThread::hold() {
  ++holds_;
  executor_.freeze();
}

void SimulatedThread::release() {
  if (holds_ == 0) return;
  if (--holds_ == 0) executor_.thaw();
}

Task SimulatedThread::traced(Task task) const {
  if (!log::enabled(log::Level::Error)) return task;
  return [this, task = std::move(task)] {
    speak_as(node_, now());
    task();
  };
}

}  // namespace warren::test
