// All that nodes send each other. A stranger never completes the handshake, and whatever decodes is stable.
#include "cluster/consensus/messages.hpp"
#include "cluster/peers/handshake.hpp"
#include "server/catalog/commands.hpp"
#include "server/queue/loop_message.hpp"
#include "tests/fuzz/support/round_trip.hpp"

namespace warren::test {
namespace {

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
  decode_twice<std::vector<cluster::Proposal>>(input);
  decode_twice<server::Command>(input);
  decode_twice<server::LoopMessage::Body>(input);
}

}  // namespace warren::test
