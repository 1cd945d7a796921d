#include <fmt/core.h>

#include "base/random.hpp"
#include "server/message/properties.hpp"
#include "tests/unit/server_amqp/rig.hpp"

namespace warren::server::amqp {
namespace {

// Mostly each publish is like the one before, but for its body.
std::string varied_publishes(Random& random) {
  Buffer out;
  std::uint16_t channel = 1;
  BasicPublish method{.routing_key = "q"};
  Properties properties;
  for (int number = 0; number < 60; ++number) {
    if (random.one_in(15)) channel = 3 - channel;
    if (random.one_in(15)) method.routing_key = random.one_in(3) ? "nowhere" : "q";
    if (random.one_in(15)) method.mandatory = !method.mandatory;
    if (random.one_in(15)) properties.delivery_mode = 1 + random.below(2);
    if (random.one_in(15)) properties.priority = random.below(3);
    if (random.one_in(15)) properties.expiration = random.one_in(2) ? "100" : "200";
    const std::size_t body_bytes = random.below(random.one_in(10) ? 6000 : 12);
    put_method(out, channel, method);
    put_content(out, channel, properties.encode(), std::string(body_bytes, static_cast<char>(number)), frame_min_bytes);
  }
  std::string frames(out.view());
  if (random.one_in(2)) frames[random.below(frames.size())] ^= 1;
  return frames;
}

// What the queues are given and the client is told, if the frames come all at once or one by one.
std::vector<std::string> outcome_of(std::string_view frames, bool at_once) {
  Rig rig({.message_max_bytes = 5900});
  Peer& peer = rig.connect();
  peer.send(2, ChannelOpen{});
  while (!frames.empty() && !peer.closed) {
    Frame frame;
    const bool alone = !at_once && parse_frame(frames, frames.size(), frame) == FrameStatus::Complete;
    const std::string_view piece = frames.substr(0, alone ? frame.size() : frames.size());
    peer.stream->outbox().append(piece);
    peer.stream->flush();
    frames.remove_prefix(piece.size());
    rig.time.run_for(2ms);
  }
  rig.time.run_for(100ms);

  std::vector<std::string> outcome{fmt::format("{} returned, {} channels and {} connections closed",
                                               peer.count<BasicReturn>(), peer.count<ChannelClose>(),
                                               peer.count<ConnectionClose>())};
  for (const auto& [client, token, sent] : rig.gateway.unanswered) {
    outcome.push_back(fmt::format("{} {} {} {} {} {}", client.value(), token, sent.body_bytes, sent.priority,
                                  sent.persistent, sent.payload.view()));
  }
  for (const session::VhostTraffic& traffic : rig.sessions.report_traffic().vhosts) {
    outcome.push_back(std::to_string(traffic.counters.published));
    for (const auto& exchange : traffic.exchanges)
      outcome.push_back(fmt::format("{} {}", exchange.published_in, exchange.published_out));
  }
  return outcome;
}

TEST_CASE("publishes that arrive together fare as they would frame by frame") {
  for (std::uint64_t seed = 1; seed <= 40; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const std::string frames = varied_publishes(random);
    REQUIRE((outcome_of(frames, true) == outcome_of(frames, false)));
  }
}

}  // namespace
}  // namespace warren::server::amqp
