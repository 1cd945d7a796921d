#include "base/random.hpp"
#include "tests/unit/server_amqp/rig.hpp"

namespace warren::server::amqp {
namespace {

TEST_CASE("a client that does not finish its handshake is dropped") {
  Rig rig;
  const Peer& silent = rig.dial();
  const Peer& halfway = rig.greet();
  const Peer& open = rig.connect();
  rig.time.run_for(11s);
  CHECK(silent.closed);
  CHECK(halfway.closed);
  CHECK_FALSE(open.closed);
}

TEST_CASE("a publisher is not read while queues owe it many answers, and its heartbeats are not missed meanwhile") {
  Rig rig;
  Peer& peer = rig.connect(1);
  peer.publish(100, 100'000);
  rig.time.run_for(20s);
  CHECK(rig.gateway.unanswered.size() == 42);
  CHECK_FALSE(peer.closed);

  rig.gateway.commit_all();
  rig.time.run_for(200ms);
  CHECK(rig.gateway.unanswered.size() == 42);
}

TEST_CASE("an alarm blocks publishers only, and loses nothing") {
  Rig rig;
  Peer& publisher = rig.connect(1);
  Peer& consumer = rig.connect();
  rig.sessions.set_alarm(ResourceAlarm{.memory = true});
  publisher.publish(3);
  consumer.send(1, BasicConsume{.queue = "q"});
  rig.time.run_for(20s);
  CHECK(std::string(publisher.last<ConnectionBlocked>().reason) == "low on memory");
  CHECK(rig.gateway.unanswered.empty());
  CHECK(consumer.count<BasicConsumeOk>() == 1);
  CHECK(consumer.count<ConnectionBlocked>() == 0);

  rig.sessions.set_alarm(std::nullopt);
  rig.time.run_for(10ms);
  CHECK(publisher.count<ConnectionUnblocked>() == 1);
  CHECK(rig.gateway.unanswered.size() == 3);
}

TEST_CASE("without a lease nothing is routed and nobody is let in, and once the node is out its clients are closed") {
  Rig rig;
  Peer& peer = rig.connect();
  rig.consensus.state.service = cluster::Service::Paused;
  rig.consensus.state.trouble = "no majority";
  peer.publish(1);
  CHECK(rig.gateway.unanswered.empty());
  CHECK(std::string(rig.greet().last<ConnectionClose>().text) == "CONNECTION_FORCED - no majority");

  rig.consensus.state.service = cluster::Service::Serving;
  rig.time.run_for(100ms);
  CHECK(rig.gateway.unanswered.size() == 1);

  rig.consensus.state.service = cluster::Service::Out;
  rig.sessions.on_view(rig.consensus.view());
  rig.time.run_for(10ms);
  CHECK(peer.last<ConnectionClose>().code == 320);
}

TEST_CASE("a channel that waits keeps its order and holds up no other") {
  Rig rig;
  Peer& peer = rig.connect();
  peer.send(1, QueueDeclare{.queue = "q", .passive = true});
  peer.publish(2);
  peer.send(1, ChannelClose{});
  peer.send(1, ChannelOpen{});
  peer.send(2, ChannelOpen{});
  CHECK(peer.count<ChannelOpenOk>() == 2);
  CHECK(rig.gateway.unanswered.empty());

  rig.gateway.counts.at(0)(QueueCounts{});
  rig.time.run_for(10ms);
  CHECK(rig.gateway.unanswered.size() == 2);
  CHECK(peer.count<ChannelCloseOk>() == 0);

  rig.gateway.commit_all();
  rig.time.run_for(10ms);
  CHECK(peer.count<ChannelCloseOk>() == 1);
  CHECK(peer.count<ChannelOpenOk>() == 3);
}

TEST_CASE("a close is answered even if a queue never answers, and takes the exclusive queues with it") {
  Rig rig;
  Peer& peer = rig.connect();
  peer.send(1, QueueDeclare{.queue = "mine", .exclusive = true});
  REQUIRE(rig.metadata.read()->queue("/", "mine"));
  peer.publish(1);
  peer.send(0, ConnectionClose{});
  rig.time.run_for(6s);
  CHECK(peer.count<ConnectionCloseOk>() == 1);
  CHECK_FALSE(rig.metadata.read()->queue("/", "mine"));
}

TEST_CASE("after close-ok the client has time to close the socket itself") {
  Rig rig;
  Peer& peer = rig.connect();
  peer.send(0, ConnectionClose{});
  rig.time.run_for(1s);
  CHECK(peer.count<ConnectionCloseOk>() == 1);
  CHECK_FALSE(peer.closed);
  CHECK(rig.sessions.report_connections().empty());

  rig.time.run_for(2s);
  CHECK(peer.closed);
}

TEST_CASE("a shutdown does not wait for clients that will not answer") {
  Rig rig;
  const Peer& peer = rig.connect();
  bool done = false;
  rig.sessions.shut_down("stopping", [&] { done = true; });
  CHECK(rig.time.run_until([&] { return done; }, 2s));
  CHECK(peer.last<ConnectionClose>().code == 320);
}

TEST_CASE("no damage to a client's bytes harms anyone else or leaves anything behind") {
  Rig rig;
  Peer& bystander = rig.connect();
  for (std::uint64_t seed = 1; seed <= 200; ++seed) {
    Random random(seed);
    Peer& peer = rig.connect();
    Buffer& out = peer.stream->outbox();
    put_method(out, 1, BasicConsume{.queue = "q", .arguments = {{"x-priority", FieldValue::integer(1)}}});
    put_method(out, 1, BasicPublish{.routing_key = "q", .mandatory = true});
    put_content(out, 1, {"\x20\0\0\0\0\x08\2CCA\0\0\0\0", 14}, "body", frame_min_bytes);
    put_method(out, 1, ChannelClose{});
    out.data()[random.below(out.size())] = static_cast<char>(random.next());
    peer.send(1, ChannelOpen{});
    peer.stream.reset();
    rig.time.run_for(10ms);
  }
  rig.time.run_for(2s);
  CHECK(rig.gateway.clients.size() == 1);
  CHECK(rig.sessions.report_connections().size() == 1);
  bystander.send(1, TxSelect{});
  CHECK(bystander.count<TxSelectOk>() == 1);
}

}  // namespace
}  // namespace warren::server::amqp
