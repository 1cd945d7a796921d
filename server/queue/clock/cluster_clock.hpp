// The time by which messages age: for their TTL, their delay, a retry delay and the deduplication window. It is the
// same on every node, and it runs with the node's monotonic clock, so neither a wall clock that is wrong nor one that
// jumps can make a message older than it is. ClockSync sets it. Any thread may use it.
#pragma once

#include <atomic>
#include <mutex>
#include <utility>
#include <vector>

#include "base/executor.hpp"

namespace warren::server {

class ClusterClock {
 public:
  // Until the clock is set, this is the wall clock.
  WallTime now(const Executor& executor) const;
  bool is_set() const { return offset_.load() != unset; }

  // Runs the task on `executor`, which must be the caller's, as soon as now() may be stored with a message. If it
  // already may, the task runs inside the call.
  void when_usable(Executor& executor, Task task);

  // Makes it usable without setting it. At feature level 1 the other nodes go by their wall clocks too.
  void use_wall_clock();
  void set(WallTime time, TimePoint at);

 private:
  static constexpr Duration unset = Duration::min();

  void make_usable();

  std::atomic<Duration> offset_ = unset;  // From the monotonic clock.
  std::mutex mutex_;
  bool usable_ = false;
  std::vector<std::pair<Executor*, Task>> waiting_;
};

}  // namespace warren::server
