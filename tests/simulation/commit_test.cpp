// Rule 1, what a replica is, and rule 2, when a message is committed.
#include "tests/simulation/harness/simulated_cluster.hpp"

namespace warren::test {

TEST_CASE("rule 1: a new master never reuses an id") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders");
  cluster.publish(orders, {"first"});
  const cluster::MessageId first = cluster.drain(orders).received().at(0).delivery.id;

  cluster["n1"].kill();
  cluster.publish(orders, {"second"});

  CHECK(cluster.drain(orders).received().at(0).delivery.id.epoch > first.epoch);
}

TEST_CASE("rule 1: a settled message leaves every replica") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders");
  cluster.publish(orders, {"done", "open"});
  Client& worker = cluster.connect("n1");
  worker.get(orders);
  cluster.run_until([&] { return worker.held_ids() == 1; }, "a message");
  worker.acknowledge_all();
  cluster.run_for(100ms);

  cluster["n1"].cut_power();

  CHECK(cluster.drain(orders).bodies() == Bodies{"open"});
}

TEST_CASE("rule 1: a replica that was discarded comes back under a new id") {
  SimulatedCluster cluster;
  cluster.set_policy("orders", R"({"ha-mode": "all"})");
  SimulatedNode& mirror = cluster["n3"];
  bool durable = true;
  std::function<void()> discard = [] {};
  SUBCASE("wiped") {
    discard = [&] { mirror.wipe(); };
  }
  SUBCASE("not durable") { durable = false; }
  SUBCASE("damaged") {
    discard = [&] { mirror.corrupt("order 7."); };
  }
  const QueueId orders = cluster.declare_queue("orders", {.durable = durable});
  for (const std::string& order : numbered("order", 20, 100)) cluster.publish(orders, {order});
  const ReplicaId before = cluster.placement(orders).in_sync_on(mirror.id())->replica;

  mirror.kill();
  cluster.excuse_disk(mirror);
  discard();
  cluster.run_until_in_sync(orders, {"n1", "n2"});
  mirror.start();
  cluster.run_until_in_sync(orders, {"n1", "n2", "n3"});

  CHECK(cluster.placement(orders).in_sync_on(mirror.id())->replica != before);
  cluster.move_master(orders, "n3");
  CHECK(cluster.drain(orders).bodies() == numbered("order", 20, 100));
}

TEST_CASE("rule 2: a message is neither confirmed nor delivered until every in-sync disk has it") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders");
  Client& client = cluster.connect("n2");
  client.consume(orders);
  std::string slow;
  SUBCASE("the master's") { slow = "n1"; }
  SUBCASE("a mirror's") { slow = "n3"; }

  cluster[slow].hold(Part::Disk);
  const Ticket order = client.publish(orders, "two lamps");
  cluster.run_for(500ms);
  CHECK_FALSE(cluster.answered(order));
  CHECK(client.bodies() == Bodies{});

  cluster[slow].release(Part::Disk);
  cluster.run_until_confirmed(order);
  cluster.run_until([&] { return client.held_ids() == 1; }, "the delivery");
}

TEST_CASE("rule 2: a confirmed message outlives a power cut of the whole cluster, whichever two nodes return") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders");
  cluster.publish(orders, numbered("order", 30));
  Names returning;
  SUBCASE("n1 and n2") { returning = {"n1", "n2"}; }
  SUBCASE("n1 and n3") { returning = {"n1", "n3"}; }
  SUBCASE("n2 and n3") { returning = {"n2", "n3"}; }

  for (SimulatedNode& node : cluster.nodes()) node.cut_power();
  for (const std::string& name : returning) cluster[name].start();

  CHECK(cluster.drain(orders).bodies() == numbered("order", 30));
  cluster.publish(orders, {"life goes on"});
}

TEST_CASE("rule 2: a transient message waits for the mirrors but not for their disks") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders");
  cluster.publish(orders, {"warm-up"});
  for (SimulatedNode& node : cluster.nodes()) node.hold(Part::Disk);
  cluster["n3"].hold(Part::Queues);

  const Ticket tick = cluster.connect("n1").publish(orders, "tick", Persistence::Transient);
  cluster.run_for(200ms);
  CHECK_FALSE(cluster.answered(tick));
  cluster["n3"].release(Part::Queues);
  cluster.run_for(200ms);
  CHECK(cluster.confirmed(tick));
}

TEST_CASE("rule 2: acknowledgements do not wait for the mirrors") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders");
  cluster.publish(orders, numbered("order", 3));
  cluster["n3"].hold(Part::Queues);

  Client& worker = cluster.connect("n2");
  worker.consume(orders, 1);
  for (int round = 0; round < 3; ++round) {
    cluster.run_for(50ms);
    worker.acknowledge_all();
  }
  CHECK(worker.bodies() == numbered("order", 3));
}

TEST_CASE("rule 2: a purge is answered only when it would outlast a power cut") {
  SimulatedCluster cluster({.audits_messages = false});
  const QueueId orders = cluster.declare_mirrored("orders");
  cluster.publish(orders, numbered("order", 3));
  std::uint64_t purged = 0;

  cluster["n3"].hold(Part::Disk);
  cluster.connect("n2").with_gateway([&](server::Gateway& gateway, server::ClientId client) {
    gateway.purge(client, orders, [&](const Result<std::uint64_t>& count) { purged = *count; });
  });
  cluster.run_for(500ms);
  CHECK(purged == 0);
  cluster["n3"].release(Part::Disk);
  cluster.run_until([&] { return purged == 3; }, "the purge");

  for (SimulatedNode& node : cluster.nodes()) node.cut_power();
  cluster["n2"].start();
  cluster["n3"].start();
  CHECK(cluster.drain(orders).bodies() == Bodies{});
}

}  // namespace warren::test
