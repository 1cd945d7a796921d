#include "base/read_mostly_mutex.hpp"

#include <atomic>
#include <cstddef>

namespace warren {

std::shared_lock<std::shared_mutex> ReadMostlyMutex::read() {
  static std::atomic<std::size_t> threads_seen = 0;
  thread_local const std::size_t own_number = threads_seen++;
  return std::shared_lock(slots_[own_number % slots_.size()].mutex);
}

// As std::lock does: it waits for one slot, tries the others, and starts again from the first that is taken.
void ReadMostlyMutex::lock() {
  const auto slot = [this](std::size_t number) -> std::shared_mutex& { return slots_[number % slots_.size()].mutex; };
  for (std::size_t first = 0;;) {
    slot(first).lock();
    std::size_t held = 1;
    while (held < slots_.size() && slot(first + held).try_lock()) ++held;
    if (held == slots_.size()) return;
    for (; held > 0; --held) slot(first++).unlock();
  }
}

void ReadMostlyMutex::unlock() {
  for (Slot& slot : slots_) slot.mutex.unlock();
}

}  // namespace warren
