#include "cli/bench/bench_rpc.hpp"

#include <fmt/core.h>

#include <chrono>
#include <utility>

#include "server/amqp/codec/basic_methods.hpp"
#include "server/message/properties.hpp"

namespace warren::cli {
namespace amqp = server::amqp;
namespace {

constexpr std::string_view reply_exchange = "amq.direct";

}  // namespace

BenchRpc::BenchRpc(BenchContext context)
    : context_(std::move(context)),
      plan_(context_.plan),
      request_queue_(plan_.queue_prefix + "requests"),
      body_(plan_.body_bytes, 'x'),
      responder_(context_.executor, context_.network, plan_.consume_from,
                 {context_.on_failure, [this](auto, const auto& request) { answer_request(request); }}) {}

void BenchRpc::prepare(Task done) {
  responder_.open([this, done = std::move(done)] {
    responder_.call<amqp::QueueDeclareOk>(amqp::QueueDeclare{.queue = request_queue_, .exclusive = true});
    responder_.call<amqp::BasicConsumeOk>(amqp::BasicConsume{.queue = request_queue_, .no_ack = true}, done);
  });
}

void BenchRpc::start() {
  for (std::uint64_t i = 0; i < plan_.clients; ++i) begin_call(callers_.emplace_back(context_.executor));
}

void BenchRpc::finish(Task done) { responder_.close(std::move(done)); }

void BenchRpc::begin_call(Caller& caller) {
  caller.connection.reset();
  if (begun_ == plan_.count) return;
  caller.call_id = plan_.queue_name(begun_++);
  caller.began = context_.executor.now();
  const auto on_answer = [this, &caller](auto, const auto& answer) { end_call(caller, answer); };
  caller.connection = std::make_unique<amqp::Client>(context_.executor, context_.network, plan_.publish_to,
                                                     amqp::Client::Events{context_.on_failure, on_answer});
  caller.connection->open([this, &caller] {
    caller.connection->call<amqp::QueueDeclareOk>(
        amqp::QueueDeclare{.exclusive = true},
        [this, &caller](const amqp::QueueDeclareOk& made) { bind_reply_queue(caller, std::string(made.queue)); });
  });
}

// Each step waits for the answer to the last, as client libraries do.
void BenchRpc::bind_reply_queue(Caller& caller, const std::string& queue) {
  caller.connection->call<amqp::QueueBindOk>(
      amqp::QueueBind{queue, reply_exchange, caller.call_id}, [this, &caller, queue] {
        caller.connection->call<amqp::BasicConsumeOk>(amqp::BasicConsume{.queue = queue, .no_ack = true},
                                                      [this, &caller] { send_request(caller); });
      });
}

void BenchRpc::send_request(Caller& caller) {
  const server::Properties properties{.correlation_id = caller.call_id, .reply_to = caller.call_id};
  caller.connection->publish({"", request_queue_, properties.encode(), body_}, false);
}

void BenchRpc::answer_request(const server::Envelope& request) {
  const auto asked = server::Properties::of(request.properties);
  const server::Properties properties{.correlation_id = asked.correlation_id};
  responder_.publish({reply_exchange, asked.reply_to.value_or(""), properties.encode(), body_}, false);
}

void BenchRpc::end_call(Caller& caller, const server::Envelope& answer) {
  if (server::Properties::of(answer.properties).correlation_id != caller.call_id ||
      answer.body.size() != plan_.body_bytes) {
    return context_.on_failure({ErrorCode::Invalid, fmt::format("the call {} got a wrong answer", caller.call_id)});
  }
  caller.connection->close([this, &caller] {
    const Duration took = context_.executor.now() - caller.began;
    ++context_.latencies[std::chrono::duration_cast<std::chrono::microseconds>(took).count()];
    ++completed_;
    // The next call destroys this connection, which must first return from reading.
    caller.next_call.start(0s, [this, &caller] { begin_call(caller); });
    context_.on_progress();
  });
}

}  // namespace warren::cli
