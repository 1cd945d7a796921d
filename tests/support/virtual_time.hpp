// A clock that jumps from event to event, and executors that run on it. Everything happens on the test's thread.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "base/executor.hpp"

namespace warren::test {

class VirtualTime {
 public:
  TimePoint now() const { return now_; }

  // Events of one instant run in the order in which they were added.
  void at(TimePoint when, Task event);
  void after(Duration delay, Task event) { at(now_ + delay, std::move(event)); }

  void run_for(Duration span);

  // Returns whether the condition came true within the limit.
  bool run_until(const std::function<bool()>& condition, Duration limit = 60s);

 private:
  bool run_next(TimePoint end);

  TimePoint now_{1h};
  std::multimap<TimePoint, Task> events_;
};

// Its pending tasks and timers die with it, as a process's do.
class VirtualExecutor final : public Executor {
 public:
  explicit VirtualExecutor(VirtualTime& time) : time_(time) {}
  ~VirtualExecutor() override { stop(); }

  void post(Task task) override;
  void defer(Task task) override { post(std::move(task)); }
  TimerId start_timer(TimePoint when, Task task) override;
  void cancel_timer(TimerId timer) override { timers_.erase(timer); }
  TimePoint now() const override { return time_.now(); }
  WallTime wall_time() const override;

  // Runs nothing until thawed, as under SIGSTOP or in a system call that hangs.
  void freeze() { frozen_ = true; }
  void thaw();

  // Drops all that is pending, and all that is posted from now on.
  void stop();

 private:
  void run_one();

  VirtualTime& time_;
  std::map<TimerId, Task> timers_;
  std::map<std::uint64_t, Task> tasks_;
  std::uint64_t last_number_ = 0;
  bool frozen_ = false;
  bool stopped_ = false;
  Lifetime lifetime_;
};

}  // namespace warren::test
