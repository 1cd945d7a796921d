// A thread of a simulated node. It falls behind now and then, as a real one does, so that each seed interleaves the
// threads in its own way and a write to disk takes time.
#pragma once

#include <cstdint>
#include <string>

#include "base/random.hpp"
#include "tests/support/virtual_time.hpp"

namespace warren::test {

class SimulatedThread final : public Executor {
 public:
  struct Lag {
    std::uint64_t one_in = 1;  // Of the tasks posted to it.
    Duration longest{};
  };

  // `clock_error` follows how far the machine's wall clock is ahead.
  SimulatedThread(VirtualTime& time, const Milliseconds& clock_error, std::string node, Lag lag, std::uint64_t seed);

  void post(Task task) override;
  void defer(Task task) override { executor_.defer(traced(std::move(task))); }
  TimerId start_timer(TimePoint when, Task task) override {
    return executor_.start_timer(when, traced(std::move(task)));
  }
  void cancel_timer(TimerId timer) override { executor_.cancel_timer(timer); }
  TimePoint now() const override { return executor_.now(); }
  WallTime wall_time() const override { return executor_.wall_time() + clock_error_; }

  // It runs nothing until each hold has been released.
  void hold();
  void release();
  void stop() { executor_.stop(); }

 private:
  Task traced(Task task) const;

  VirtualTime& time_;
  const Milliseconds& clock_error_;
  VirtualExecutor executor_;
  std::string node_;
  Lag lag_;
  Random random_;
  int holds_ = 0;
  Lifetime lifetime_;
};

// Has the log's lines say who is speaking, and when in virtual time.
void speak_as(const std::string& who, TimePoint now);

}  // namespace warren::test
