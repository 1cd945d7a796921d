// The memory that all of a node's cached messages may take, and one loop's part in it.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>

namespace warren::cluster {

struct CacheBudget {
  std::int64_t limit = 0;
  std::int64_t loops = 1;
  std::atomic<std::int64_t> used = 0;
};

// Spilling starts well below the limit, so that appends seldom have to wait for it.
class CacheShare {
 public:
  explicit CacheShare(CacheBudget& budget) : budget_(budget) {}

  // The shared count lags by a little, so that the loops do not fight over it for each message.
  void change(std::uint64_t from, std::uint64_t to) {
    own_ += static_cast<std::int64_t>(to) - static_cast<std::int64_t>(from);
    if (own_ == 0 || std::abs(own_ - published_) > budget_.limit / 64 / budget_.loops) {
      if (own_ != published_) budget_.used.fetch_add(own_ - published_, std::memory_order_relaxed);
      published_ = own_;
    }
  }

  std::uint64_t limit() const { return static_cast<std::uint64_t>(budget_.limit); }
  bool exhausted() const { return used() > budget_.limit; }
  bool tight() const { return used() > budget_.limit / 8 * 7; }

  // What the node should free, and how much of that is this loop's to free.
  std::uint64_t excess() const { return at_least_zero(used() - comfortable()); }
  std::uint64_t own_excess() const { return std::min(excess(), at_least_zero(own_ - comfortable() / budget_.loops)); }

 private:
  static std::uint64_t at_least_zero(std::int64_t bytes) { return bytes > 0 ? static_cast<std::uint64_t>(bytes) : 0; }
  std::int64_t used() const { return budget_.used.load(std::memory_order_relaxed) + own_ - published_; }
  std::int64_t comfortable() const { return budget_.limit / 8 * 5; }

  CacheBudget& budget_;
  std::int64_t own_ = 0;
  std::int64_t published_ = 0;
};

}  // namespace warren::cluster
