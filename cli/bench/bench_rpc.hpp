// Clients that live for one call, as a script or a web request does. Each connects, declares an exclusive queue, binds
// it, consumes, sends a request, waits for the answer and closes. One lasting connection answers them all.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>

#include "cli/bench/bench_connection.hpp"
#include "cli/bench/bench_plan.hpp"

namespace warren::cli {

class BenchRpc {
 public:
  explicit BenchRpc(BenchContext context);

  void prepare(Task done);
  void start();
  void finish(Task done);

  // The calls that were answered, and whose connections have closed.
  std::uint64_t completed() const { return completed_; }

 private:
  // Follows the frames of one delivery after another.
  struct Delivery {
    std::string reply_to;
    std::string correlation_id;
    std::uint64_t body_bytes = 0;
    std::uint64_t received_bytes = 0;

    bool ends_with(const server::amqp::Frame& frame);
  };

  // Makes one call after another, each on a new connection.
  struct Caller {
    explicit Caller(Executor& executor) : next_call(executor) {}

    std::unique_ptr<BenchConnection> connection;
    std::string call_id;  // Also the routing key of its answer.
    TimePoint began;
    Delivery answer;
    Timer next_call;
  };

  void begin_call(Caller& caller);
  void bind_reply_queue(Caller& caller);
  void send_request(Caller& caller);
  void answer_request();
  void end_call(Caller& caller);

  BenchContext context_;
  const BenchPlan& plan_;
  std::string request_queue_;
  std::string body_;
  BenchConnection responder_;
  Delivery request_;
  std::deque<Caller> callers_;
  std::uint64_t begun_ = 0;
  std::uint64_t completed_ = 0;
};

}  // namespace warren::cli
