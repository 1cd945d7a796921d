// Runs the steps of an orderly stop in turn. Each has a time limit, since a node must be able to stop in a cluster
// that has no majority, or on a disk that hangs. It lives on one executor.
#pragma once

#include <functional>
#include <list>
#include <string>

#include "base/executor.hpp"
#include "base/log.hpp"

namespace warren::server {

class Shutdown {
 public:
  struct Step {
    std::string purpose;
    Duration limit;
    std::size_t parts;  // It is over when `done` has been called so many times, from any thread.
    std::function<void(const Task& done)> begin;
  };

  Shutdown(Executor& executor, std::list<Step> steps, Task done)
      : executor_(executor), steps_(std::move(steps)), done_(std::move(done)), limit_(executor) {
    begin_step();
  }

 private:
  void begin_step() {
    if (steps_.empty()) return done_();
    limit_.start(steps_.front().limit, [this] {
      log::warning("stopping without having finished {}: it took over {} s", steps_.front().purpose,
                   seconds_in(steps_.front().limit));
      end_step();
    });
    steps_.front().begin([this, remaining = steps_.size()] {
      executor_.post([this, remaining] {
        if (steps_.size() == remaining && --steps_.front().parts == 0) end_step();
      });
    });
  }

  void end_step() {
    limit_.cancel();
    steps_.pop_front();
    begin_step();
  }

  Executor& executor_;
  std::list<Step> steps_;
  Task done_;
  Timer limit_;
};

}  // namespace warren::server
