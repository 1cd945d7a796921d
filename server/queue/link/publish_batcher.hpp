// Decides when a link delays a few small publishes, for a millisecond at most, so that they share one sync on every
// replica. It delays only a client that publishes without waiting for its confirms, and stops when that gains nothing.
#pragma once

#include "base/executor.hpp"
#include "server/queue/link/unanswered_publishes.hpp"

namespace warren::server {

class PublishBatcher {
 public:
  // `flush` is requested when a delay is over, and calls should_wait() again.
  PublishBatcher(Executor& executor, Deferred& flush) : flush_(flush), timer_(executor) {}

  // Call it only while there are unsent publishes.
  bool should_wait(const UnansweredPublishes& publishes);
  void on_sent();

 private:
  Deferred& flush_;
  Timer timer_;
  bool overdue_ = false;
  int waits_to_skip_ = 0;
};

}  // namespace warren::server
