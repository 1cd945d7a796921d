// All that nodes send each other. A stranger never completes the handshake, and whatever decodes is stable.
#include "base/wire.hpp"
#include "cluster/consensus/messages.hpp"
#include "cluster/peers/handshake.hpp"
#include "server/catalog/commands.hpp"
#include "server/queue/parcel.hpp"
#include "tests/fuzz/support/fuzzer.hpp"

namespace warren::test {
namespace {

template <class Message>
void decode_twice(std::string_view input) {
  const auto message = wire::decode<Message>(Bytes::copy_of(input));
  if (!message) return;
  const std::string written = wire::encode(*message);
  const auto again = wire::decode<Message>(written);
  REQUIRE(again);
  REQUIRE(wire::encode(*again) == written);
}

void greet(cluster::Handshake::Side side, std::string_view input) {
  cluster::Credentials credentials{{.node = NodeId(1), .name = "n1"}, "the secret", Random(1)};
  cluster::Handshake handshake(side, credentials, {}, std::nullopt);
  if (!handshake.receive("WARREN" + std::string(input)).refusal) REQUIRE(handshake.receive(input).refusal);
  REQUIRE_FALSE(handshake.complete());
}

}  // namespace

void fuzz(std::string_view input) {
  greet(cluster::Handshake::Side::Acceptor, input);
  greet(cluster::Handshake::Side::Dialler, input);
  decode_twice<cluster::AddressedMessage>(input);
  decode_twice<server::Command>(input);
  decode_twice<server::Parcel::Body>(input);
}

}  // namespace warren::test
