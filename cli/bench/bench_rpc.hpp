// Clients that live for one call, as a script or a web request does. Each connects, declares an exclusive queue, binds
// it, consumes, sends a request, waits for the answer and closes. One lasting connection answers them all.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>

#include "cli/bench/bench_plan.hpp"
#include "server/amqp/client/client.hpp"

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
  // Makes one call after another, each on a new connection.
  struct Caller {
    explicit Caller(Executor& executor) : next_call(executor) {}

    std::unique_ptr<server::amqp::Client> connection;
    std::string call_id;  // Also the routing key of its answer.
    TimePoint began;
    Timer next_call;
  };

  void begin_call(Caller& caller);
  void bind_reply_queue(Caller& caller, const std::string& queue);
  void send_request(Caller& caller);
  void answer_request(const server::Envelope& request);
  void end_call(Caller& caller, const server::Envelope& answer);

  BenchContext context_;
  const BenchPlan& plan_;
  std::string request_queue_;
  std::string body_;
  server::amqp::Client responder_;
  std::deque<Caller> callers_;
  std::uint64_t begun_ = 0;
  std::uint64_t completed_ = 0;
};

}  // namespace warren::cli
