// One queue under load, with its publisher and its consumer. Every delivery is checked for order and length, so that a
// broker that drops or reorders messages fails instead of scoring.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "cli/bench/bench_message.hpp"
#include "cli/bench/bench_plan.hpp"
#include "server/amqp/client/client.hpp"

namespace warren::cli {

class BenchFlow {
 public:
  BenchFlow(BenchContext context, std::string queue);

  void prepare(Task done);
  void start();
  void publish();

  // Closes the connections, and deletes the queue unless it was to be filled.
  void finish(Task done);

  // The messages that have gone the whole way.
  std::uint64_t completed() const;
  const std::string& blocked() const { return publisher_.blocked(); }

 private:
  void prepare_queue(Task done);
  std::uint64_t publish_limit(TimePoint now) const;
  void on_confirm(std::uint64_t tag, bool multiple, bool accepted);
  void on_delivery(std::uint64_t tag, std::string_view body);
  void check_stamp(std::string_view body);
  void fail(std::string_view cause);

  BenchContext context_;
  const BenchPlan& plan_;
  std::string queue_;
  server::amqp::Client publisher_;
  server::amqp::Client consumer_;
  std::optional<TimePoint> running_since_;

  BenchMessage message_;
  std::uint64_t published_ = 0;
  std::uint64_t confirmed_ = 0;
  std::deque<bool> early_confirms_;  // For each publish after the last in-order confirm, whether it has been confirmed.

  std::uint64_t consumed_ = 0;
  bool failed_ = false;
};

}  // namespace warren::cli
