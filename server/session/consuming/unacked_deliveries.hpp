// The deliveries that one channel's client has yet to settle, in the order of their tags.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <vector>

#include "base/time.hpp"
#include "server/queue/gateway.hpp"

namespace warren::server::session {

struct Unacked {
  std::uint64_t tag = 0;
  QueueId queue;  // Zero once the entry is only a gap.
  cluster::MessageId message;
  ConsumerId consumer;  // Zero after a get.
  TimePoint since;
};

// A client's settle of every delivery up to a tag.
struct BulkSettle {
  std::uint64_t through = 0;
  Disposition disposition = Disposition::Requeue;
};

// Where deliveries are settled in slices, this lets the queues' masters keep up.
inline constexpr Duration pause_between_settles = 1ms;

class UnackedDeliveries {
 public:
  // Tags must rise.
  void add(const Unacked& held) { entries_.push_back(held); }

  // Removes the delivery and passes it to `visit`. Returns false if the tag is unknown.
  bool take(std::uint64_t tag, auto&& visit) {
    const auto found = find(tag);
    if (found == entries_.end()) return false;
    visit(*found);
    found->queue = {};
    ++gaps_;
    close_gaps();
    return true;
  }

  // The same for the oldest. Returns false if there is none up to the tag.
  bool take_oldest(std::uint64_t through, auto&& visit) {
    if (entries_.empty() || entries_.front().tag > through) return false;
    visit(entries_.front());
    entries_.pop_front();
    close_gaps();
    return true;
  }

  // The same for all up to the tag, oldest first. Zero stands for the latest.
  bool take_through(std::uint64_t tag, auto&& visit) {
    if (tag != 0 && !contains(tag)) return false;
    while (take_oldest(tag == 0 ? UINT64_MAX : tag, visit)) continue;
    return true;
  }

  bool contains(std::uint64_t tag) { return find(tag) != entries_.end(); }

  // For a transaction that is rolled back.
  void put_back(std::vector<Unacked> taken);

  // Visits up to `most` whose tags are above `after`, oldest first.
  void for_each(auto&& visit, std::uint64_t after = 0, std::size_t most = SIZE_MAX) const {
    auto held = std::ranges::upper_bound(entries_, after, {}, &Unacked::tag);
    for (; held != entries_.end() && most > 0; ++held) {
      if (!held->queue) continue;
      visit(*held);
      --most;
    }
  }

  std::size_t size() const { return entries_.size() - gaps_; }

 private:
  std::deque<Unacked>::iterator find(std::uint64_t tag);
  void close_gaps();
  void compact();

  std::deque<Unacked> entries_;  // The first is never a gap.
  std::size_t gaps_ = 0;
};

}  // namespace warren::server::session
