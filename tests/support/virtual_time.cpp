#include "tests/support/virtual_time.hpp"

#include <algorithm>

namespace warren::test {

void VirtualTime::at(TimePoint when, Task event) { events_.emplace(std::max(when, now_), std::move(event)); }

void VirtualTime::run_for(Duration span) {
  run_until([] { return false; }, span);
}

bool VirtualTime::run_until(const std::function<bool()>& condition, Duration limit) {
  const TimePoint end = now_ + limit;
  while (!condition()) {
    if (!run_next(end)) {
      now_ = end;
      return condition();
    }
  }
  return true;
}

bool VirtualTime::run_next(TimePoint end) {
  if (events_.empty() || events_.begin()->first > end) return false;
  const auto event = events_.extract(events_.begin());
  now_ = event.key();
  event.mapped()();
  return true;
}

void VirtualExecutor::post(Task task) {
  if (stopped_) return;
  tasks_.emplace(++last_number_, std::move(task));
  time_.at(now(), lifetime_.guard([this] { run_one(); }));
}

TimerId VirtualExecutor::start_timer(TimePoint when, Task task) {
  const TimerId timer(++last_number_);
  if (stopped_) return timer;
  timers_.emplace(timer, std::move(task));
  const auto fire = [this, timer] {
    if (const auto due = timers_.extract(timer)) due.mapped()();
  };
  time_.at(when, lifetime_.guard([this, timer, fire] {
    if (timers_.contains(timer)) post(fire);
  }));
  return timer;
}

WallTime VirtualExecutor::wall_time() const {
  constexpr WallTime beginning{1'700'000'000s};
  return beginning + std::chrono::duration_cast<Milliseconds>(now().time_since_epoch());
}

void VirtualExecutor::thaw() {
  frozen_ = false;
  for (std::size_t i = 0; i < tasks_.size(); ++i) time_.at(now(), lifetime_.guard([this] { run_one(); }));
}

void VirtualExecutor::stop() {
  stopped_ = true;
  // What a task captured may cancel a timer as it is destroyed, so the maps are emptied first.
  const auto tasks = std::exchange(tasks_, {});
  const auto timers = std::exchange(timers_, {});
}

void VirtualExecutor::run_one() {
  if (!frozen_ && !tasks_.empty()) tasks_.extract(tasks_.begin()).mapped()();
}

}  // namespace warren::test
