// Work that is due on any number of an event loop's queues. It is done a slice at a time, so that the loop's clients
// are served in between however many queues there are.
#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>
#include <functional>

#include "base/executor.hpp"
#include "base/ids.hpp"

namespace warren::server {

class QueueWorklist {
 public:
  // While `may_go_on` says no, the list waits.
  QueueWorklist(Executor& executor, std::size_t slice, std::function<void(QueueId)> work,
                std::function<bool()> may_go_on);

  void add(QueueId queue);

  // Call it after adding. Unless the list is being worked on already, the first slice is done before it returns.
  void start();

  // Does this queue's work out of turn, if any is due.
  void do_now(QueueId queue) {
    if (!due_.empty() && due_.erase(queue.value()) > 0) work_(queue);
  }

 private:
  void do_slice();

  std::size_t slice_;
  std::function<void(QueueId)> work_;
  std::function<bool()> may_go_on_;
  std::deque<QueueId> order_;  // It may list queues that have been done out of turn.
  boost::unordered_flat_set<std::uint64_t> due_;
  Timer next_slice_;
};

}  // namespace warren::server
