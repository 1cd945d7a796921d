// A client sends anything, before or after it has logged in, and the next client is served all the same.
#include <fuzzer/FuzzedDataProvider.h>

#include "tests/fuzz/support/fuzzer.hpp"
#include "tests/unit/server_amqp/rig.hpp"

namespace warren::test {
namespace {

namespace amqp = server::amqp;

// Mostly well-framed, with a method that exists, so that the input gets past the framing.
void put_fuzzed_frame(FuzzedDataProvider& input, Buffer& out) {
  const auto type = input.ConsumeIntegralInRange<std::uint8_t>(0, 8);
  if (type == 0) {
    out.append(input.ConsumeRandomLengthString());
    return;
  }
  const bool method = type > 3;
  Buffer payload;
  if (method) {
    server::put_number(payload, input.PickValueInArray<std::uint16_t>({10, 20, 40, 50, 60, 85, 90}));
    const auto tens = input.ConsumeIntegralInRange<int>(2, 25);
    server::put_number(payload, static_cast<std::uint16_t>(tens / 2 * 10 + tens % 2));
  }
  payload.append(input.ConsumeRandomLengthString());
  amqp::put_frame(out, {method ? amqp::FrameType::Method : amqp::FrameType{type},
                        input.PickValueInArray<std::uint16_t>({1, 0, 2}), payload.view()});
}

// Sound but for their properties, and often alike, so that they reach the queues.
void put_publishes(FuzzedDataProvider& input, Buffer& out) {
  const amqp::BasicPublish method{.routing_key = input.ConsumeBool() ? "q" : "none", .mandatory = input.ConsumeBool()};
  const std::string properties = input.ConsumeBool() ? std::string(2, '\0') : input.ConsumeRandomLengthString();
  for (int count = input.ConsumeIntegralInRange(1, 4); count > 0; --count) {
    amqp::put_method(out, 1, method);
    amqp::put_content(out, 1, properties, input.ConsumeRandomLengthString(8), amqp::frame_min_bytes);
  }
}

void let_the_queues_answer(amqp::Rig& rig) {
  rig.gateway.commit_all();
  for (const auto& done : std::exchange(rig.gateway.counts, {})) done(server::QueueCounts{});
  for (const auto& [id, consumer] : rig.gateway.consumers) {
    if (rig.gateway.clients.contains(consumer.client)) rig.gateway.deliver(id.value(), 2);
  }
}

}  // namespace

void fuzz(std::string_view bytes) {
  FuzzedDataProvider input(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  amqp::Rig rig;
  amqp::Peer& peer = input.ConsumeBool() ? rig.greet() : rig.connect();
  while (input.remaining_bytes() > 0 && !peer.closed) {
    const int step = input.ConsumeIntegralInRange(0, 7);
    if (step == 0) {
      peer.stream->flush();
      rig.time.run_for(1ms);
      let_the_queues_answer(rig);
    } else if (step == 1) {
      peer.write(1, amqp::BasicConsume{.queue = "q", .no_ack = input.ConsumeBool()});
    } else {
      (step == 2 ? put_publishes : put_fuzzed_frame)(input, peer.stream->outbox());
    }
  }
  peer.stream->flush();
  rig.connect();
}

}  // namespace warren::test
