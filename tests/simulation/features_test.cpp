#include "tests/simulation/features.hpp"

namespace warren::test {
namespace {

constexpr ClusterOptions unaudited{.audits_messages = false};
constexpr std::string_view deduplicated = R"({"ha-mode": "all", "message-deduplication": true})";

}  // namespace

TEST_CASE("a duplicate is dropped although the first was consumed and the master has changed") {
  SimulatedCluster cluster(unaudited);
  const QueueId orders = cluster.declare_mirrored("orders", deduplicated);
  cluster.run_until_confirmed(cluster.connect("n2").publish(orders, identified("two lamps")));
  CHECK(cluster.drain(orders).bodies() == Bodies{"two lamps"});

  SUBCASE("by a kill") { cluster["n1"].kill(); }
  SUBCASE("by a power cut of every node") {
    cluster.publish(orders, {"syncs the acknowledgement"});
    for (SimulatedNode& node : cluster.nodes()) node.cut_power();
    for (SimulatedNode& node : cluster.nodes()) node.start();
  }
  cluster.run_until_confirmed(cluster.connect(cluster.any_serving()).publish(orders, identified("two lamps")));

  CHECK(std::ranges::count(cluster.drain(orders).bodies(), "two lamps") == 0);
}

TEST_CASE("a message that has no marker, as after a torn write, still turns its duplicate away") {
  SimulatedCluster cluster(unaudited);
  const QueueId orders = cluster.declare_mirrored("orders");
  Client& client = cluster.connect("n2");
  cluster.run_until_confirmed(client.publish(orders, identified("two lamps")));
  cluster.set_policy("orders", deduplicated);

  cluster["n1"].kill();
  cluster.run_until_confirmed(client.publish(orders, identified("two lamps")));

  CHECK(cluster.drain(orders).bodies() == Bodies{"two lamps"});
}

TEST_CASE("an id passes again once it has left the window") {
  SimulatedCluster cluster(unaudited);
  const QueueId orders =
      cluster.declare_mirrored("orders", R"({"ha-mode": "all", "message-deduplication": true, "cache-size": 2})");
  Client& client = cluster.connect("n2");
  for (const char* id : {"a", "b", "a", "c"}) cluster.run_until_confirmed(client.publish(orders, identified(id)));

  cluster["n1"].kill();
  for (const char* id : {"c", "a"}) cluster.run_until_confirmed(client.publish(orders, identified(id)));

  CHECK(cluster.drain(orders).bodies() == Bodies{"a", "b", "c", "a"});
}

TEST_CASE("a dead letter or a moved message is never taken for a duplicate of itself") {
  SimulatedCluster cluster(unaudited);
  const QueueId orders = cluster.declare_mirrored("orders", deduplicated);
  cluster.declare_mirrored("parked");
  cluster.run_until_confirmed(cluster.connect("n2").publish(orders, identified("two lamps")));
  run_until_ended(cluster, start_move(cluster, "orders", "parked", 1000));

  SUBCASE("moved back") { run_until_ended(cluster, start_move(cluster, "parked", "orders", 1000)); }
  SUBCASE("dead-lettered back") {
    cluster.set_policy("parked",
                       R"({"message-ttl": 0, "dead-letter-exchange": "", "dead-letter-routing-key": "orders"})");
    cluster.run_for(100ms);
  }

  CHECK(cluster.drain(orders).bodies() == Bodies{"two lamps"});
}

TEST_CASE("delayed messages come on time, and no sooner, across a failover") {
  SimulatedCluster cluster(unaudited);
  cluster.set_policy(".", R"({"ha-mode": "all"})");
  const QueueId due = cluster.declare_queue("due", {.node = "n2"});
  const QueueId pending = declare_delayed_exchange(cluster, "later", "due");
  Client& client = cluster.connect("n2");
  client.consume(due);
  client.publish(pending, delayed_by(6s, "second"));
  cluster.run_until_confirmed(client.publish(pending, delayed_by(3s, "first")));

  cluster["n1"].kill();
  cluster.run_for(2900ms);
  CHECK(client.bodies() == Bodies{});
  cluster.run_for(200ms);
  CHECK(client.bodies() == Bodies{"first"});
  cluster.run_for(3s);
  CHECK(client.bodies() == Bodies{"first", "second"});
}

TEST_CASE("a requeued message waits longer each time, and dies at the limit") {
  SimulatedCluster cluster(unaudited);
  const QueueId failed = cluster.declare_mirrored("failed");
  const QueueId jobs = cluster.declare_mirrored("jobs", R"({"ha-mode": "all", "delayed-retry-min": 1000,
      "delayed-retry-max": 9000, "delivery-limit": 2, "dead-letter-exchange": "", "dead-letter-routing-key": "failed"})");
  Client& worker = cluster.connect("n2");
  worker.consume(jobs);
  cluster.publish(jobs, {"poison"});
  const auto requeue_and_time = [&] {
    cluster.run_until([&] { return worker.held_ids() == 1; }, "a delivery");
    worker.settle(server::Disposition::Requeue);
    const TimePoint start = cluster.time().now();
    const std::size_t seen = worker.received().size();
    cluster.time().run_until([&] { return worker.received().size() > seen; }, 20s);
    return std::chrono::floor<std::chrono::seconds>(cluster.time().now() - start).count();
  };

  CHECK(requeue_and_time() == 1);
  SUBCASE("under one master") {}
  SUBCASE("although its master dies") { cluster["n1"].kill(); }
  SUBCASE("although its master moves") { cluster.move_master(jobs, "n3"); }
  cluster.run_for(200ms);
  CHECK(requeue_and_time() == 2);
  CHECK(requeue_and_time() == 20);
  CHECK(cluster.drain(failed).bodies() == Bodies{"poison"});
}

TEST_CASE("a retry delay goes on under the next master, and its marker goes with the message") {
  SimulatedCluster cluster;
  const QueueId jobs = cluster.declare_mirrored("jobs", R"({"ha-mode": "all", "delayed-retry-min": 5000})");
  Client& worker = cluster.connect("n2");
  worker.consume(jobs);
  cluster.publish(jobs, {"hard"});
  cluster.run_for(100ms);
  worker.settle(server::Disposition::Requeue);
  cluster.run_for(1s);

  cluster["n1"].kill();
  cluster.publish(jobs, {"easy"});
  cluster.run_for(3s);
  CHECK(worker.bodies() == Bodies{"hard", "easy"});
  cluster.run_for(2s);
  CHECK(worker.bodies() == Bodies{"hard", "easy", "hard"});

  worker.acknowledge_all();
  cluster.run_for(100ms);
  const auto mirrors = cluster.master_of(jobs).report(jobs)->mirrors;
  CHECK(std::ranges::find(mirrors, cluster["n1"].id(), &cluster::MirrorProgress::node)->lag_messages == 0);
}

TEST_CASE("a queue whose only message waits out a retry delay is not empty") {
  SimulatedCluster cluster;
  const QueueId jobs = cluster.declare_mirrored("jobs", R"({"delayed-retry-min": 5000})");
  Client& worker = cluster.connect("n2");
  worker.consume(jobs);
  cluster.publish(jobs, {"hard"});
  cluster.run_for(100ms);
  worker.settle(server::Disposition::Requeue);

  const auto removed = cluster.await<std::uint64_t>([&](auto done) {
    worker.with_gateway(
        [=](server::Gateway& gateway, server::ClientId id) { gateway.remove(id, jobs, {.if_empty = true}, done); });
  });

  REQUIRE_FALSE(removed);
  CHECK(removed.error().message == "queue 'jobs' in vhost '/' not empty");
}

TEST_CASE("a byte limit drops messages from the disk as fast as they can be read") {
  SimulatedCluster cluster({.nodes = 1, .audits_messages = false});
  const QueueId log = cluster.declare_queue("log");
  const Bodies lines = numbered("line", 40, 300'000);
  cluster.publish(log, lines);

  cluster.set_policy("log", R"({"max-length-bytes": 300000})");
  cluster.run_for(200ms);

  CHECK(cluster["n1"].report(log)->ready == 1);
  CHECK(cluster.drain(log).bodies() == Bodies{lines.back()});
}

TEST_CASE("a dead letter stays with its source until the target has committed it") {
  SimulatedCluster cluster(unaudited);
  const QueueId dead =
      cluster.declare_mirrored("dead", R"({"ha-mode": "all", "max-length": 0, "overflow": "reject-publish"})");
  const QueueId dying = cluster.declare_mirrored(
      "dying",
      R"({"ha-mode": "all", "message-ttl": 100, "dead-letter-exchange": "", "dead-letter-routing-key": "dead"})");
  cluster.publish(dying, {"two lamps"});
  cluster.run_for(1s);

  cluster["n1"].kill();
  cluster.set_policy("dead", R"({"ha-mode": "all"})");
  cluster.run_for(1s);

  CHECK(cluster.drain(dead).bodies() == Bodies{"two lamps"});
  CHECK(cluster.drain(dying).bodies() == Bodies{});
}

TEST_CASE("a move to a full queue stops with the reason, and loses nothing") {
  SimulatedCluster cluster(unaudited);
  const QueueId from = cluster.declare_mirrored("from");
  const QueueId to =
      cluster.declare_mirrored("to", R"({"ha-mode": "all", "max-length": 2, "overflow": "reject-publish"})");
  cluster.publish(from, {"a", "b", "c", "d"});

  const server::MoveJob job = run_until_ended(cluster, start_move(cluster, "from", "to", 1000));

  CHECK(job.reason == "queue 'to' refused a message: it is full, or has no master");
  CHECK(job.progress.moved == 2);
  CHECK(job.progress.stayed == 2);
  CHECK(cluster.drain(to).bodies() == Bodies{"a", "b"});
  CHECK(cluster.drain(from).bodies() == Bodies{"c", "d"});
}

TEST_CASE("a queue that nobody consumes from keeps no body in memory to watch for its expiry") {
  SimulatedCluster cluster({.nodes = 1});
  const QueueId orders = cluster.declare_queue("orders");
  const Bodies large = numbered("order", 3, 40'000);
  cluster.publish(orders, large);
  cluster.run_for(100ms);

  CHECK(cluster["n1"].report(orders)->oldest_enqueued_at.has_value());
  CHECK(cluster["n1"].report(orders)->memory_bytes < 10'000);
  CHECK(cluster.drain(orders).bodies() == large);
}

TEST_CASE("an auto-delete queue outlives its master while its consumer does") {
  SimulatedCluster cluster;
  cluster.set_policy(".", R"({"ha-mode": "all"})");
  const QueueId replies = cluster.declare_queue("replies", {.auto_delete = true});
  Client& consumer = cluster.connect("n2");
  consumer.consume(replies);
  cluster.run_for(100ms);

  cluster["n1"].kill();
  cluster.run_for(5s);
  CHECK_FALSE(cluster.ledger().is_deleted(replies));

  consumer.close();
  cluster.run_until([&] { return cluster.ledger().is_deleted(replies); }, "the deletion");
}

TEST_CASE("a dead letter that a full queue keeps refusing is passed on once, and still arrives") {
  SimulatedCluster cluster(unaudited);
  const QueueId overflow = cluster.declare_mirrored("overflow");
  const QueueId dead = cluster.declare_mirrored("dead", R"({"max-length": 0, "overflow": "reject-publish-dlx",
      "dead-letter-exchange": "", "dead-letter-routing-key": "overflow"})");
  const QueueId dying = cluster.declare_mirrored(
      "dying", R"({"message-ttl": 100, "dead-letter-exchange": "", "dead-letter-routing-key": "dead"})");
  cluster.publish(dying, {"two lamps"});
  cluster.run_for(3s);
  cluster.set_policy("dead", R"({"ha-mode": "all"})");
  cluster.run_for(1s);

  CHECK(cluster.drain(overflow).bodies() == Bodies{"two lamps"});
  CHECK(cluster.drain(dead).bodies() == Bodies{"two lamps"});
}

TEST_CASE("refused publishes wait for their dead-letter target in bounded memory") {
  constexpr std::size_t mebibyte = 1 << 20;
  SimulatedCluster cluster({.audits_messages = false, .frame_piece_bytes = mebibyte / 4});
  cluster.set_policy("dead", R"({"ha-mode": "all", "ha-min-in-sync": 3})");
  const QueueId dead = cluster.declare_queue("dead");
  const QueueId full = cluster.declare_mirrored("full", R"({"max-length": 0, "overflow": "reject-publish-dlx",
      "dead-letter-exchange": "", "dead-letter-routing-key": "dead"})");
  cluster.run_until_in_sync(dead, {"n1", "n2", "n3"});
  cluster["n3"].kill();

  Client& publisher = cluster.connect("n1");
  for (const std::string& body : numbered("refused", 6, 4 * mebibyte)) publisher.publish(full, body);
  cluster.run_until([&] { return publisher.unanswered() == 0; }, "the refusals");
  cluster["n3"].start();
  cluster.run_until([&] { return cluster.master_of(dead).report(dead)->ready > 0; }, "the dead letters to commit");
  cluster.run_for(2s);

  CHECK(cluster.master_of(dead).report(dead)->ready == 4);
}

TEST_CASE("a queue is not deleted as empty once another master has confirmed a message") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders");
  const server::DeleteQueue checked_by_first_master{.queue = orders, .if_epoch = cluster.placement(orders).epoch};
  cluster["n1"].kill();
  cluster.publish(orders, {"two lamps"});

  CHECK(cluster.submit(checked_by_first_master, cluster["n2"]).error().code == ErrorCode::Conflict);
  CHECK(cluster.drain(orders).bodies() == Bodies{"two lamps"});
}

}  // namespace warren::test
