// A read-write lock for data that many threads read all the time, and one seldom writes. The readers of a plain one
// all write to one counter, which each core must then take from the last. Here each thread has a counter of its own.
#pragma once

#include <array>
#include <shared_mutex>

namespace warren {

class ReadMostlyMutex {
 public:
  [[nodiscard]] std::shared_lock<std::shared_mutex> read();

  // For the writer. While it waits for a slow reader, it holds up no other.
  void lock();
  void unlock();

 private:
  // Each has a cache line to itself. With more threads than slots, some share one.
  struct alignas(64) Slot {
    std::shared_mutex mutex;
  };

  std::array<Slot, 32> slots_;
};

}  // namespace warren
