// The deliveries that one channel's client has yet to settle, in the order of their tags.
#pragma once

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

  // The same for all up to the tag, oldest first. Zero stands for the latest.
  bool take_through(std::uint64_t tag, auto&& visit) {
    if (tag != 0 && find(tag) == entries_.end()) return false;
    while (!entries_.empty() && (tag == 0 || entries_.front().tag <= tag)) {
      visit(entries_.front());
      entries_.pop_front();
      close_gaps();
    }
    return true;
  }

  // For a transaction that is rolled back.
  void put_back(std::vector<Unacked> taken);

  void for_each(auto&& visit) const {
    for (const Unacked& held : entries_) {
      if (held.queue) visit(held);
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
