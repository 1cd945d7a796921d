// Rule 7, who becomes the master.
#include "tests/simulation/harness/simulated_cluster.hpp"

namespace warren::test {
namespace {

// Leaves n1 alone with "late", and n2 a mirror that has only "early" and is running again.
QueueId strand_on_n1(SimulatedCluster& cluster, std::string_view more_policy) {
  const QueueId orders = cluster.declare_mirrored(
      "orders",
      fmt::format(R"({{"ha-mode": "nodes", "ha-params": ["n1", "n2"], "ha-sync-mode": "manual"{}}})", more_policy));
  cluster.publish(orders, {"early"});
  cluster["n2"].kill();
  cluster.publish(orders, {"late"});
  cluster["n2"].start();
  cluster.run_until_serving();
  REQUIRE(cluster.in_sync(orders) == Names{"n1"});
  return orders;
}

}  // namespace

TEST_CASE("rule 7: a confirmed message outlives the master that confirmed it") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders");
  cluster.publish(orders, {"two lamps"});
  SimulatedNode& master = cluster["n1"];
  Duration allowed = 2s;

  SUBCASE("killed") {
    master.kill();
    allowed = 150ms;
  }
  SUBCASE("restarted at once") {
    master.kill();
    master.start();
    allowed = 150ms;
  }
  SUBCASE("stopped") {
    master.stop();
    allowed = 100ms;
  }
  SUBCASE("without power") { master.cut_power(); }
  SUBCASE("cut off") { cluster.network().isolate("n1"); }
  SUBCASE("frozen") { master.hold(Part::Everything); }
  SUBCASE("with a stuck disk") {
    master.hold(Part::Disk);
    allowed = 4s;
  }
  const Ticket next = cluster.connect("n2").publish(orders, "a chair");
  cluster.run_for(allowed);

  CHECK(cluster.confirmed(next));
  CHECK(cluster.master_of(orders).name() != "n1");
  CHECK(cluster.drain(orders).bodies() == Bodies{"two lamps", "a chair"});
}

TEST_CASE("rule 7: a queue stays served when only one link is cut") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders");
  cluster.publish(orders, {"before"});

  cluster.network().cut("n1", "n3");
  const Ticket order = cluster.connect("n2").publish(orders, "during");
  cluster.run_for(2s);
  CHECK(cluster.confirmed(order));

  cluster.network().mend_all();
  cluster.run_until_in_sync(orders, {"n1", "n2", "n3"});
  CHECK(cluster.drain(orders).bodies() == Bodies{"before", "during"});
}

TEST_CASE("rule 7: a node that is named by a replica it no longer has does not lead") {
  SimulatedCluster cluster;
  const QueueId orders =
      cluster.declare_mirrored("orders", R"({"ha-mode": "nodes", "ha-params": ["n1", "n2"], "ha-min-in-sync": 2})");
  for (const std::string& order : numbered("order", 5, 100)) cluster.publish(orders, {order});
  for (SimulatedNode& node : cluster.nodes()) node.cut_power();
  cluster["n2"].corrupt("order 2.");

  cluster["n2"].start();
  cluster["n3"].start();
  cluster.run_until_in_sync(orders, {"n1"});
  cluster.run_for(5s);
  CHECK_FALSE(cluster["n2"].report(orders));

  cluster["n1"].start();
  CHECK(cluster.drain(orders).bodies() == numbered("order", 5, 100));
}

TEST_CASE("rule 7: a master that has restarted leads only in a new epoch") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_queue("orders");
  cluster.publish(orders, {"before"});

  cluster["n1"].kill();
  cluster["n1"].start();
  cluster.run_until_master_of(orders);

  CHECK(cluster.placement(orders).epoch == Epoch(2));
  CHECK(cluster.drain(orders).redelivered() == Bodies{"before"});
}

TEST_CASE("rule 7: a replica that has not restarted is preferred, since it has the transient messages") {
  SimulatedCluster cluster({.nodes = 5});
  const QueueId orders = cluster.declare_mirrored(
      "orders", R"({"ha-mode": "nodes", "ha-params": ["n1", "n2", "n3"], "ha-min-in-sync": 3})");
  cluster.publish(orders, {"tick"}, Persistence::Transient);
  cluster["n1"].hold(Part::Queues);
  cluster["n2"].kill();
  cluster["n2"].start();
  cluster.run_until_serving();

  cluster["n1"].kill();
  CHECK(cluster.run_until_master_of(orders).name() == "n3");
  cluster["n1"].start();
  CHECK(cluster.drain(orders).bodies() == Bodies{"tick"});
}

TEST_CASE("rule 7: with no in-sync replica in reach, the queue waits and loses nothing") {
  SimulatedCluster cluster;
  const QueueId orders = strand_on_n1(cluster, "");
  cluster["n1"].kill();
  cluster.run_for(20s);
  CHECK(cluster.master_of(orders).name() == "n1");

  cluster["n1"].start();
  CHECK(cluster.drain(orders).bodies() == Bodies{"early", "late"});
}

TEST_CASE("rule 7: a policy or an operator may promote a mirror that is behind, and the loss is reported") {
  SimulatedCluster cluster;
  QueueId orders;
  SUBCASE("ha-promote-on-failure") {
    orders = strand_on_n1(cluster, R"(, "ha-promote-on-failure": "always")");
    cluster["n1"].kill();
  }
  SUBCASE("ha-promote-on-shutdown") {
    orders = strand_on_n1(cluster, R"(, "ha-promote-on-shutdown": "always")");
    cluster["n1"].stop();
    cluster.run_until([&] { return !cluster["n1"].running(); }, "the stop");
  }
  SUBCASE("forced") {
    orders = strand_on_n1(cluster, "");
    cluster["n1"].kill();
    cluster.run_for(1s);
    const auto force = [&](server::OnLoss on_loss) {
      return cluster.await([&](auto done) { cluster["n3"].operations().force_promotion(orders, {}, on_loss, done); });
    };
    CHECK(force(server::OnLoss::Refuse).error().message.starts_with("n2 is not in sync"));
    CHECK(force(server::OnLoss::Accept));
  }

  CHECK(cluster.drain(orders).bodies() == Bodies{"early"});
  CHECK(cluster.ledger().loss_reported(orders));
}

}  // namespace warren::test
