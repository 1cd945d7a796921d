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

}  // namespace

void fuzz(std::string_view bytes) {
  FuzzedDataProvider input(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  amqp::Rig rig;
  amqp::Peer& peer = input.ConsumeBool() ? rig.greet() : rig.connect();
  while (input.remaining_bytes() > 0 && !peer.closed) {
    put_fuzzed_frame(input, peer.stream->outbox());
    peer.stream->flush();
    rig.time.run_for(1ms);
  }
  rig.connect();
}

}  // namespace warren::test
