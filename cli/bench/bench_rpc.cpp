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

void publish_on(BenchConnection& connection, const amqp::BasicPublish& address, const server::Properties& properties,
                std::string_view body) {
  amqp::put_method(connection.outbox(), BenchConnection::channel, address);
  amqp::put_content(connection.outbox(), BenchConnection::channel, properties.encode(), body,
                    connection.frame_max_bytes());
  connection.flush();
}

}  // namespace

bool BenchRpc::Delivery::ends_with(const amqp::Frame& frame) {
  if (frame.type == amqp::FrameType::Header) {
    const auto header = amqp::ContentHeader::parse(frame.payload).value_or(amqp::ContentHeader{});
    const auto properties = server::Properties::of(header.properties);
    reply_to = properties.reply_to.value_or("");
    correlation_id = properties.correlation_id.value_or("");
    body_bytes = header.body_bytes;
    received_bytes = 0;
  } else if (frame.type == amqp::FrameType::Body) {
    received_bytes += frame.payload.size();
  } else {
    return false;
  }
  return received_bytes >= body_bytes;
}

BenchRpc::BenchRpc(BenchContext context)
    : context_(std::move(context)),
      plan_(context_.plan),
      request_queue_(plan_.queue_prefix + "requests"),
      body_(plan_.body_bytes, 'x'),
      responder_(context_.executor, context_.network, plan_.consume_from,
                 {context_.on_failure, [this](const amqp::Frame& frame) {
                    if (request_.ends_with(frame)) answer_request();
                  }}) {}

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
  const auto on_frame = [this, &caller](const amqp::Frame& frame) {
    if (caller.answer.ends_with(frame)) end_call(caller);
  };
  caller.connection = std::make_unique<BenchConnection>(context_.executor, context_.network, plan_.publish_to,
                                                        BenchConnection::Callbacks{context_.on_failure, on_frame});
  caller.connection->open([this, &caller] {
    caller.connection->call<amqp::QueueDeclareOk>(amqp::QueueDeclare{.exclusive = true},
                                                  [this, &caller] { bind_reply_queue(caller); });
  });
}

// Each step waits for the answer to the last, as client libraries do.
void BenchRpc::bind_reply_queue(Caller& caller) {
  BenchConnection& connection = *caller.connection;
  const std::string queue(
      amqp::parse_method<amqp::QueueDeclareOk>(connection.reply()).value_or(amqp::QueueDeclareOk{}).queue);
  connection.call<amqp::QueueBindOk>(amqp::QueueBind{queue, reply_exchange, caller.call_id}, [this, &caller, queue] {
    caller.connection->call<amqp::BasicConsumeOk>(amqp::BasicConsume{.queue = queue, .no_ack = true},
                                                  [this, &caller] { send_request(caller); });
  });
}

void BenchRpc::send_request(Caller& caller) {
  publish_on(*caller.connection, {.routing_key = request_queue_},
             {.correlation_id = caller.call_id, .reply_to = caller.call_id}, body_);
}

void BenchRpc::answer_request() {
  publish_on(responder_, {.exchange = reply_exchange, .routing_key = request_.reply_to},
             {.correlation_id = request_.correlation_id}, body_);
}

void BenchRpc::end_call(Caller& caller) {
  if (caller.answer.correlation_id != caller.call_id || caller.answer.received_bytes != plan_.body_bytes) {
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
