// Rule 8, how clients ride through a failover, and rule 9, what is flagged as redelivered.
#include "tests/simulation/harness/simulated_cluster.hpp"

namespace warren::test {

TEST_CASE("rule 8: publishes in flight at a failover are each confirmed and kept once, in order") {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    CAPTURE(seed);
    SimulatedCluster cluster({.seed = seed, .loops = 2});
    const QueueId orders = cluster.declare_mirrored("orders");
    Client& shop = cluster.connect("n2");
    const Bodies stream = numbered("order", 40);
    for (const std::string& body : stream) {
      if (body == "order 20") cluster["n1"].kill();
      shop.publish(orders, body);
      cluster.run_for(400us);
    }

    cluster.run_until([&] { return shop.unanswered() == 0; }, "the confirms");
    CHECK(cluster.drain(orders).bodies() == stream);
  }
}

TEST_CASE("rule 8: a broken connection to the same master neither loses nor repeats a publish") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_queue("orders");
  Client& shop = cluster.connect("n2");
  const Bodies stream = numbered("order", 60);
  for (const std::string& body : stream) {
    if (body.ends_with('5')) cluster.network().reset_one("n1", "n2");
    shop.publish(orders, body);
    cluster.run_for(2ms);
  }

  cluster.run_until([&] { return shop.unanswered() == 0; }, "the confirms");
  CHECK(cluster.drain(orders).bodies() == stream);
}

TEST_CASE("rule 8: a repeat is confirmed only when its original commits") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders");
  cluster["n3"].hold(Part::Disk);
  const Ticket order = cluster.connect("n2").publish(orders, "two lamps");
  cluster.run_for(50ms);
  REQUIRE(cluster["n2"].disk_holds("two lamps"));

  cluster["n1"].kill();
  cluster.run_for(500ms);
  CHECK(cluster.placement(orders).epoch == Epoch(2));
  CHECK_FALSE(cluster.answered(order));

  cluster["n3"].release(Part::Disk);
  cluster.run_until_confirmed(order);
  CHECK(cluster.drain(orders).bodies() == Bodies{"two lamps"});
}

TEST_CASE("rule 8: after 30 s without a master, a publish is refused") {
  SimulatedCluster cluster({.nodes = 5});
  const QueueId orders = cluster.declare_mirrored("orders", R"({"ha-mode": "nodes", "ha-params": ["n1", "n2"]})");
  cluster["n1"].kill();
  cluster["n2"].kill();

  const Ticket order = cluster.connect("n3").publish(orders, "two lamps");
  cluster.run_for(28s);
  CHECK_FALSE(cluster.answered(order));
  cluster.run_for(4s);
  CHECK(cluster.ledger().at(order).outcome == server::PublishOutcome::Refused);
}

TEST_CASE("rule 8: a publish to an unmirrored queue whose node is down is refused, never swallowed") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_queue("orders");
  cluster["n1"].kill();

  const Ticket order = cluster.connect("n2").publish(orders, "two lamps");
  cluster.run_for(2s);
  CHECK(cluster.ledger().at(order).outcome == server::PublishOutcome::Refused);
}

TEST_CASE("rule 8: a consumer keeps its messages through a failover, and its acknowledgements count") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders");
  cluster.publish(orders, numbered("order", 4));
  Client& worker = cluster.connect("n2");
  worker.consume(orders, 3);
  cluster.run_until([&] { return worker.held_ids() == 3; }, "deliveries");
  cluster.run_for(50ms);

  cluster["n1"].hold(Part::Queues);  // This acknowledgement dies with the master.
  worker.settle(server::Disposition::Acknowledge, 1);
  cluster.run_for(10ms);
  cluster["n1"].kill();
  cluster.run_for(1s);
  worker.acknowledge_all();

  CHECK(cluster.drain(orders).bodies() == Bodies{});
  CHECK(worker.bodies() == numbered("order", 4));
}

TEST_CASE("rule 8: x-cancel-on-ha-failover cancels the consumer instead") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders");
  Client& worker = cluster.connect("n2");
  worker.consume(orders, 1, {.cancel_on_failover = true});
  cluster.run_until([&] { return worker.consuming(); }, "the consumer");

  cluster["n1"].kill();
  cluster.run_for(1s);
  CHECK(worker.cancelled().size() == 1);
}

TEST_CASE("rule 9: after an unplanned promotion every older message is flagged, under later masters too") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders");
  cluster.publish(orders, {"old"});
  cluster["n1"].kill();
  const std::string promoted = cluster.run_until_master_of(orders).name();
  cluster.publish(orders, {"new"});

  cluster.move_master(orders, promoted == "n2" ? "n3" : "n2");

  const Client& worker = cluster.drain(orders);
  CHECK(worker.bodies() == Bodies{"old", "new"});
  CHECK(worker.redelivered() == Bodies{"old"});
}

TEST_CASE("rule 9: a resend of a message that was consumed meanwhile is flagged") {
  SimulatedCluster cluster({.nodes = 5});
  const QueueId orders = cluster.declare_mirrored("orders", R"({"ha-mode": "nodes", "ha-params": ["n1", "n2"]})");
  Client& worker = cluster.connect("n2");
  worker.consume(orders);
  Client& shop = cluster.connect("n4");
  cluster.run_until_confirmed(shop.publish(orders, "warm-up"));

  cluster.network().cut_one_way("n1", "n4");  // The confirm never arrives.
  const Ticket order = shop.publish(orders, "two lamps");
  cluster.run_until([&] { return worker.held_ids() == 2; }, "the delivery");
  worker.acknowledge_all();
  cluster.run_for(50ms);
  cluster["n1"].cut_power();
  cluster.run_until_confirmed(order);
  cluster.run_for(2s);

  CHECK(worker.bodies() == Bodies{"warm-up", "two lamps", "two lamps"});
  CHECK(worker.redelivered() == Bodies{"two lamps"});
}

TEST_CASE("rule 9: a planned move under load redelivers nothing") {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    CAPTURE(seed);
    SimulatedCluster cluster({.seed = seed, .loops = 2});
    const QueueId orders = cluster.declare_mirrored("orders");
    Client& shop = cluster.connect("n2");
    Client& worker = cluster.connect("n3");
    worker.consume(orders, 5);
    const Bodies stream = numbered("order", 100);
    for (const std::string& body : stream) {
      if (body == "order 30" && seed % 2 == 0) cluster["n1"].stop();
      if (body == "order 30" && seed % 2 == 1) cluster["n1"].operations().move_master(orders, "n2", [](const auto&) {});
      shop.publish(orders, body);
      worker.settle(server::Disposition::Acknowledge, 1);
      cluster.run_for(1ms);
    }
    for (int round = 0; round < 40; ++round) {
      worker.acknowledge_all();
      cluster.run_for(20ms);
    }

    CHECK(cluster.master_of(orders).name() != "n1");
    CHECK(worker.bodies() == stream);
    CHECK(worker.redelivered() == Bodies{});
  }
}

}  // namespace warren::test
