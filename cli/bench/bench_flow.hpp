// One queue under load, with its publisher and its consumer. Every delivery is checked for order and length, so that a
// broker that drops or reorders messages fails instead of scoring.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>

#include "cli/bench/bench_connection.hpp"
#include "server/amqp/codec/topology_methods.hpp"

namespace warren::cli {

enum class BenchMode : std::uint8_t { Flow, Fill, Drain, Declare };

struct BenchPlan {
  static constexpr std::size_t stamp_bytes = 16;  // A body begins with its number and the time that it was sent.

  BenchBroker publish_to;
  BenchBroker consume_from;
  BenchMode mode = BenchMode::Flow;
  std::string queue_prefix = "bench-";
  std::string queue_type = "classic";
  std::uint64_t queues = 1;
  std::uint64_t body_bytes = stamp_bytes;
  bool persistent = false;
  std::uint64_t confirm_window = 0;
  std::uint64_t ack_every = 0;
  std::uint16_t prefetch = 1000;
  std::uint64_t rate = 0;
  std::uint64_t count = 0;
  Duration warm_up = 1s;
  Duration length = 5s;

  bool publishes() const { return mode == BenchMode::Flow || mode == BenchMode::Fill; }
  bool consumes() const { return mode == BenchMode::Flow || mode == BenchMode::Drain; }

  // With an unlimited rate and several messages in flight, latency would only reflect the size of the window.
  bool measures_latency() const { return mode == BenchMode::Flow && (rate > 0 || confirm_window == 1); }

  std::string queue_name(std::uint64_t number) const { return queue_prefix + std::to_string(number); }
  server::amqp::QueueDeclare declaration(std::string_view queue) const;
};

// How often each latency was seen, in microseconds.
using BenchLatencies = std::map<std::int64_t, std::uint64_t>;

class BenchFlow {
 public:
  struct Shared {
    Executor& executor;
    Network& network;
    const BenchPlan& plan;
    BenchLatencies& latencies;
    std::function<void(Error)> on_failure;
    Task on_progress;
  };

  BenchFlow(Shared shared, std::string queue);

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
  void encode_message();
  std::uint64_t publish_limit(TimePoint now) const;
  void on_confirm(const server::amqp::Frame& frame);
  void on_delivery(const server::amqp::Frame& frame);
  void check_stamp(std::string_view body);
  void fail(std::string_view cause);

  Shared shared_;
  const BenchPlan& plan_;
  std::string queue_;
  BenchConnection publisher_;
  BenchConnection consumer_;
  std::optional<TimePoint> running_since_;

  Buffer message_;
  std::size_t stamp_offset_ = 0;
  std::uint64_t published_ = 0;
  std::uint64_t confirmed_ = 0;
  std::deque<bool> early_confirms_;  // For each publish after the last in-order confirm, whether it has been confirmed.

  std::uint64_t consumed_ = 0;
  std::uint64_t delivery_tag_ = 0;
  std::uint64_t body_left_ = 0;
  bool failed_ = false;
};

}  // namespace warren::cli
