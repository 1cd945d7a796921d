// Decides when a link holds a trickle of publishes back, for a millisecond at most, so that they share a sync on every
// replica. Only a client that has not waited for its last answer is held up, and only for as long as that pays.
#pragma once

#include "base/executor.hpp"
#include "server/queue/unanswered_publishes.hpp"

namespace warren::server {

class Gathering {
 public:
  // `flush` asks again.
  Gathering(Executor& executor, Deferred& flush) : flush_(flush), timer_(executor) {}

  // There must be unsent publishes.
  bool holds_back(const UnansweredPublishes& publishes);
  void on_sent();

 private:
  Deferred& flush_;
  Timer timer_;
  bool overdue_ = false;
  int chances_to_skip_ = 0;
};

}  // namespace warren::server
