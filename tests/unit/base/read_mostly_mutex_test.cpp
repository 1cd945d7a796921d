#include "base/read_mostly_mutex.hpp"

#include <doctest/doctest.h>

#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

namespace warren {

TEST_CASE("no reader sees half a write, even with more readers than slots") {
  ReadMostlyMutex mutex;
  int first = 0;
  int second = 0;
  std::atomic<int> torn_reads = 0;
  {
    std::vector<std::jthread> readers(40);
    for (std::jthread& reader : readers) {
      reader = std::jthread([&] {
        for (int round = 0; round < 200; ++round) {
          std::this_thread::yield();
          const auto reading = mutex.read();
          if (first != second) ++torn_reads;
        }
      });
    }
    for (int round = 0; round < 200; ++round) {
      const std::scoped_lock writing(mutex);
      ++first;
      std::this_thread::yield();
      ++second;
    }
  }
  CHECK(torn_reads == 0);
}

}  // namespace warren
