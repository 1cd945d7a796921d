// One benchmark from its first connection to its figures. It lives on one event loop.
#pragma once

#include <deque>
#include <memory>

#include "cli/bench/bench_flow.hpp"
#include "cli/bench/bench_rpc.hpp"

namespace warren::cli {

struct BenchFigures {
  std::uint64_t count = 0;
  Duration elapsed{};
  BenchLatencies latencies;
  std::string blocked;

  double per_second() const { return elapsed > 0s ? static_cast<double>(count) / seconds_in(elapsed) : 0; }
  std::int64_t latency_us(double quantile) const;
};

class BenchRun {
 public:
  // `on_second` is given the figures of each second as it ends.
  BenchRun(Executor& executor, Network& network, BenchPlan plan, std::function<void(const BenchFigures&)> on_second,
           Completion<BenchFigures> done);

  void start();

 private:
  void begin_load();
  void pace();
  void report_second();
  void on_progress();
  void declare_next();
  void end_load();
  void delete_declared();
  void complete(Result<BenchFigures> result);
  std::uint64_t completed() const;
  Task after_all_flows(Task task) const;

  Executor& executor_;
  BenchPlan plan_;
  std::function<void(const BenchFigures&)> on_second_;
  Completion<BenchFigures> done_;
  std::deque<BenchFlow> flows_;
  std::unique_ptr<BenchRpc> rpc_;  // Null in the other modes.
  server::amqp::Client declarer_;
  std::uint64_t declared_ = 0;
  bool loading_ = false;

  BenchLatencies latencies_;
  BenchFigures figures_;
  TimePoint measured_from_;
  std::uint64_t count_at_start_ = 0;
  std::uint64_t count_last_second_ = 0;
  int silent_seconds_ = 0;
  Timer phase_timer_;
  Timer pace_timer_;
  Timer second_timer_;
};

}  // namespace warren::cli
