#include "server/queue/clock/cluster_clock.hpp"

#include <chrono>

namespace warren::server {

WallTime ClusterClock::now(const Executor& executor) const {
  const Duration offset = offset_;
  if (offset == unset) return executor.wall_time();
  return WallTime(std::chrono::floor<Milliseconds>(executor.now().time_since_epoch() + offset));
}

void ClusterClock::when_usable(Executor& executor, Task task) {
  {
    const std::scoped_lock lock(mutex_);
    if (!usable_) {
      waiting_.emplace_back(&executor, std::move(task));
      return;
    }
  }
  task();
}

void ClusterClock::use_wall_clock() { make_usable(); }

void ClusterClock::set(WallTime time, TimePoint at) {
  offset_ = time.time_since_epoch() - at.time_since_epoch();
  make_usable();
}

void ClusterClock::make_usable() {
  const std::scoped_lock lock(mutex_);
  usable_ = true;
  for (auto& [executor, task] : std::exchange(waiting_, {})) executor->post(std::move(task));
}

}  // namespace warren::server
