#include "tests/unit/server_amqp/rig.hpp"

namespace warren::server::amqp {
namespace {

TEST_CASE("a consumer that does not read is sent a bounded amount, and more once it reads again") {
  Rig rig;
  Peer& peer = rig.connect();
  peer.send(1, BasicConsume{.queue = "q", .no_ack = true});
  peer.stream->pause_reading();
  int sent = 0;
  for (int round = 0; round < 50; ++round) {
    sent += rig.gateway.deliver(1, 1000, 10'000);
    rig.time.run_for(10ms);
  }
  CHECK(sent < 200);

  peer.stream->resume_reading();
  rig.time.run_for(100ms);
  CHECK(peer.count<BasicDeliver>() == sent);
  CHECK(rig.gateway.deliver(1, 1) == 1);
}

TEST_CASE("a consumer without a prefetch still holds a bounded number") {
  Rig rig({.unacknowledged_max = 5});
  Peer& peer = rig.connect();
  peer.send(1, BasicConsume{.queue = "q"});
  CHECK(rig.gateway.deliver(1, 100) == 5);
  peer.send(1, BasicAck{2, true});
  CHECK(rig.gateway.deliver(1, 100) == 2);
}

TEST_CASE("what follows one acknowledgement of very many is carried out, though the socket then ends") {
  Rig rig;
  Peer& peer = rig.connect();
  peer.send(1, BasicConsume{.queue = "q"});
  for (int round = 0; round < 5; ++round) {
    REQUIRE(rig.gateway.deliver(1, 1000) == 1000);
    rig.time.run_for(10ms);
  }

  peer.write(1, BasicAck{4000, true});
  SUBCASE("at once") {}
  SUBCASE("after a request") { peer.write(1, BasicQos{.prefetch_count = 1}); }
  peer.write(1, BasicAck{4500, true});
  peer.write(1, BasicReject{4600, false});
  peer.write(1, BasicPublish{.routing_key = "q"});
  put_content(peer.stream->outbox(), 1, {"\0\0", 2}, "x", frame_min_bytes);
  peer.stream->finish();
  rig.time.run_for(1s);

  CHECK(std::ranges::count(rig.gateway.settles, Disposition::Acknowledge) == 4500);
  CHECK(std::ranges::count(rig.gateway.settles, Disposition::Reject) == 1);
  CHECK(std::ranges::count(rig.gateway.settles, Disposition::Requeue) == 499);
  CHECK(rig.gateway.unanswered.size() == 1);
}

TEST_CASE("a large channel leaves in slices, unless it has an exclusive consumer or the cluster is at level 1") {
  Rig rig;
  rig.consensus.state.level = highest_level;
  bool exclusive = false;
  std::size_t at_once = 2000;
  SUBCASE("in slices") { at_once = 1000; }
  SUBCASE("exclusive") { exclusive = true; }
  SUBCASE("level 1") { rig.consensus.state.level = level_1; }
  Peer& peer = rig.connect();
  peer.send(1, BasicConsume{.queue = "q", .exclusive = exclusive});
  REQUIRE(rig.gateway.deliver(1, 2000) == 2000);

  peer.write(1, ChannelClose{});

  REQUIRE(rig.time.run_until([&] { return !rig.gateway.settles.empty(); }));
  CHECK(rig.gateway.settles.size() <= at_once);
  CHECK(rig.gateway.settles.size() > at_once - 100);
}

TEST_CASE("a running consumer follows a new prefetch only for Celery's client") {
  for (const std::string product : {"py-amqp", "pika"}) {
    Rig rig;
    Peer& peer = rig.connect(0, product);
    peer.send(1, BasicQos{.prefetch_count = 2});
    peer.send(1, BasicConsume{.queue = "q"});
    peer.send(1, BasicQos{.prefetch_count = 3});
    CHECK(rig.gateway.deliver(1, 100) == (product == "py-amqp" ? 3 : 2));
  }
}

TEST_CASE("a delivery that is held too long closes the channel and is requeued") {
  Rig rig;
  Peer& peer = rig.connect();
  peer.send(1, BasicConsume{.queue = "q"});
  rig.gateway.deliver(1, 1);
  rig.time.run_for(20min);
  rig.gateway.deliver(1, 1);
  peer.send(1, BasicAck{1});
  rig.time.run_for(29min);
  CHECK(peer.count<ChannelClose>() == 0);

  rig.time.run_for(2min);
  CHECK(
      peer.last<ChannelClose>().text.starts_with("PRECONDITION_FAILED - delivery acknowledgement on channel 1 timed"));
  CHECK(rig.gateway.settles == std::vector{Disposition::Acknowledge, Disposition::Requeue});
}

TEST_CASE("a queue's or a consumer's own timeout takes the place of the node's") {
  const auto timeout = [](const char* name, Milliseconds span) {
    return FieldTable{{name, FieldValue::integer(span.count())}};
  };
  Rig rig({.consumer_timeout = 10s});
  rig.apply(DeclareQueue{.vhost = "/", .name = "slow", .arguments = timeout("x-consumer-timeout", 60s)});
  Peer& patient = rig.connect();
  Peer& governed = rig.connect();
  Peer& hasty = rig.connect();
  patient.send(1, BasicConsume{.queue = "slow"});
  governed.send(1, BasicConsume{.queue = "q"});
  hasty.send(1, BasicConsume{.queue = "slow", .arguments = timeout("x-consumer-timeout", 2s)});
  for (const int consumer : {1, 2, 3}) rig.gateway.deliver(consumer, 1);
  rig.apply(PutPolicy{
      .vhost = "/", .name = "p", .pattern = "^q$", .definition = timeout("consumer-timeout", 5s), .imported = true});

  const auto closed_after = [&](Duration span) {
    rig.time.run_for(span);
    return std::vector{hasty.count<ChannelClose>(), governed.count<ChannelClose>(), patient.count<ChannelClose>()};
  };
  using Counts = std::vector<std::ptrdiff_t>;
  CHECK(closed_after(4s) == Counts{1, 0, 0});
  CHECK(closed_after(3s) == Counts{1, 1, 0});
  CHECK(closed_after(50s) == Counts{1, 1, 0});
  CHECK(closed_after(5s) == Counts{1, 1, 1});
  CHECK(patient.last<ChannelClose>().text.find("Timeout value used: 60000 ms") != std::string::npos);
}

TEST_CASE("a return follows the confirms of earlier publishes, and precedes the answer to a later request") {
  Rig rig;
  Peer& peer = rig.connect();
  peer.send(1, ConfirmSelect{});
  peer.take_methods();
  peer.publish(1);
  peer.write_unroutable(true);
  peer.write_unroutable(false);
  peer.send(1, BasicQos{});
  CHECK(peer.take_methods().empty());

  rig.gateway.commit_all();
  rig.time.run_for(10ms);
  CHECK(peer.take_methods() == std::vector<MethodId>{BasicAck::id, BasicReturn::id, BasicAck::id, BasicQosOk::id});
}

TEST_CASE("a queue that stalls holds a channel's returns up only once, and briefly") {
  Rig rig;
  Peer& peer = rig.connect();
  peer.send(1, ConfirmSelect{});
  peer.take_methods();
  peer.publish(1);
  for (const Milliseconds wait : {1100ms, 1ms}) {
    peer.write_unroutable(true);
    peer.send(1, BasicQos{});
    rig.time.run_for(wait);
    CHECK(peer.take_methods() == std::vector<MethodId>{BasicReturn::id, BasicAck::id, BasicQosOk::id});
  }
}

TEST_CASE("a message that is too large is refused at its header") {
  Rig rig({.message_max_bytes = 10'000});
  Peer& peer = rig.connect();
  peer.publish(1, 10'000);
  peer.publish(1, 10'001);
  CHECK(std::string(peer.last<ChannelClose>().text) ==
        "PRECONDITION_FAILED - message size 10001 is larger than configured max size 10000");
  CHECK(rig.gateway.unanswered.size() == 1);
  CHECK(peer.count<ConnectionClose>() == 0);
}

TEST_CASE("an endless transaction is refused") {
  Rig rig({.transaction_max_bytes = 10'000});
  Peer& peer = rig.connect();
  peer.send(1, TxSelect{});
  peer.publish(1000);
  CHECK(peer.last<ChannelClose>().code == 406);
  CHECK(rig.gateway.unanswered.empty());
}

TEST_CASE("a large transaction that a memory alarm blocks is given up, so that the alarm can end") {
  Rig rig;
  Peer& peer = rig.connect();
  peer.send(1, TxSelect{});
  peer.publish(1, 2 << 20);
  REQUIRE(peer.count<ChannelClose>() == 0);
  rig.sessions.set_alarm(ResourceAlarm{.memory = true});
  peer.publish(1);
  CHECK(peer.last<ChannelClose>().code == 406);
}

TEST_CASE("a transaction acknowledges only once its publishes are committed") {
  Rig rig;
  Peer& peer = rig.connect();
  peer.send(1, TxSelect{});
  peer.send(1, BasicConsume{.queue = "q"});
  rig.gateway.deliver(1, 1);
  peer.send(1, BasicAck{1});
  peer.publish(1);
  peer.send(1, TxCommit{});
  CHECK(rig.gateway.settles.empty());
  CHECK(peer.count<TxCommitOk>() == 0);

  rig.gateway.commit_all();
  rig.time.run_for(10ms);
  CHECK(rig.gateway.settles == std::vector{Disposition::Acknowledge});
  CHECK(peer.count<TxCommitOk>() == 1);
}

TEST_CASE("a permission that is withdrawn stops the very next publish") {
  Rig rig;
  Peer& peer = rig.connect();
  peer.publish(1);
  rig.apply(PutPermission{"/", "guest", ".*", "", ".*"});
  peer.publish(1);
  CHECK(peer.last<ChannelClose>().code == 403);
  CHECK(rig.gateway.unanswered.size() == 1);
}

TEST_CASE("a client that does not read gains nothing by starting another consumer") {
  Rig rig;
  Peer& peer = rig.connect();
  peer.send(1, BasicConsume{.queue = "q", .no_ack = true});
  peer.stream->pause_reading();
  rig.gateway.deliver(1, 1, 4 << 20);
  rig.time.run_for(100ms);

  peer.send(1, BasicConsume{.queue = "q", .no_ack = true});
  CHECK(rig.gateway.deliver(2, 1) == 0);

  peer.stream->resume_reading();
  rig.time.run_for(100ms);
  CHECK(rig.gateway.deliver(2, 1) == 1);
}

TEST_CASE("a connection has a bounded number of consumers") {
  Rig rig({.consumers_max = 2});
  Peer& peer = rig.connect();
  for (int i = 0; i < 3; ++i) peer.send(1, BasicConsume{.queue = "q"});
  CHECK(peer.count<BasicConsumeOk>() == 2);
  CHECK(peer.last<ConnectionClose>().text == "NOT_ALLOWED - reached maximum (2) of consumers per connection");
}

TEST_CASE("publishes that waited behind a request are released no faster than the queues answer") {
  constexpr std::size_t sent = 22'000;  // They fit what a channel may hold back, but not what it may be owed.
  Rig rig;
  Peer& peer = rig.connect();
  peer.send(1, QueueDeclare{.queue = "q", .passive = true});
  peer.publish(sent);
  rig.gateway.counts.at(0)(QueueCounts{});
  rig.time.run_for(10ms);
  const std::size_t released = rig.gateway.unanswered.size();
  CHECK(released < sent);

  rig.gateway.commit_all();
  rig.time.run_for(200ms);
  CHECK(released + rig.gateway.unanswered.size() == sent);
}

TEST_CASE("a memory alarm ends a large transaction whose client has gone quiet") {
  Rig rig;
  Peer& peer = rig.connect();
  peer.send(1, TxSelect{});
  peer.publish(20, 100'000);
  rig.sessions.set_alarm(ResourceAlarm{.memory = true});
  rig.time.run_for(10ms);
  CHECK(peer.last<ChannelClose>().text.find("too large for a broker that is low on memory") != std::string::npos);
}

TEST_CASE("a memory alarm ends a transaction that the message on its way then makes large") {
  Rig rig;
  Peer& peer = rig.connect(0, "test", Rig::Hearing::Deaf);
  peer.send(1, TxSelect{});
  peer.send(1, BasicPublish{.routing_key = "q"});
  rig.sessions.set_alarm(ResourceAlarm{.memory = true});
  put_content(peer.stream->outbox(), 1, {"\0\0", 2}, std::string(2 << 20, 'x'), frame_min_bytes);
  peer.publish(1);
  CHECK(peer.count<ChannelClose>() == 1);
}

TEST_CASE("a name that is not UTF-8 is refused, unless it is already in the catalog") {
  Rig rig;
  rig.apply(DeclareQueue{.vhost = "/", .name = "caf\xE9"});
  Peer& peer = rig.connect();
  peer.send(1, QueueBind{"caf\xE9", "amq.direct", "key"});
  CHECK(peer.count<QueueBindOk>() == 1);

  peer.send(1, QueueDeclare{.queue = "th\xE9"});
  CHECK(peer.last<ConnectionClose>().text == "FRAME_ERROR - Malformed UTF-8 in shortstr");
}

TEST_CASE("a client that reads no answers is not read either, until it does") {
  constexpr int sent = 200;
  Rig rig;
  Peer& peer = rig.connect();
  peer.stream->pause_reading();
  for (int i = 0; i < sent; ++i) {
    peer.write(1, BasicPublish{.routing_key = "nowhere", .mandatory = true});
    put_content(peer.stream->outbox(), 1, {"\0\0", 2}, std::string(120'000, 'x'), 131072);
    rig.time.run_for(5ms);
  }
  CHECK(rig.sessions.report_connections().at(0).unsent_bytes < 17 << 20);

  peer.stream->resume_reading();
  rig.time.run_for(5s);
  CHECK(peer.count<BasicReturn>() == sent);
}

}  // namespace
}  // namespace warren::server::amqp
