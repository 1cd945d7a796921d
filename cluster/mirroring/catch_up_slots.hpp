// Lets only a few of an event loop's mirrors catch up at once, so that a node that returns to ten thousand queues
// costs a few windows of memory, not ten thousand.
#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "base/executor.hpp"

namespace warren::cluster {

class CatchUpSlots {
 public:
  // Destroying it frees the slot.
  using Slot = std::shared_ptr<void>;

  explicit CatchUpSlots(Executor& executor) : executor_(executor) {}

  // Grants in order, from a task of its own.
  void request(std::function<void(Slot)> granted) {
    waiting_.push_back(std::move(granted));
    grant_next();
  }

 private:
  void grant_next() {
    if (free_ == 0 || waiting_.empty()) return;
    --free_;
    executor_.post(lifetime_.guard([this, granted = std::move(waiting_.front())] {
      granted(Slot(this, lifetime_.guard([this](void*) {
        ++free_;
        grant_next();
      })));
    }));
    waiting_.pop_front();
  }

  Executor& executor_;
  int free_ = 8;
  std::deque<std::function<void(Slot)>> waiting_;
  Lifetime lifetime_;
};

}  // namespace warren::cluster
