// Rule 4, the compare-and-set, and rule 6, how a mirror leaves the in-sync set.
#include "tests/simulation/harness/simulated_cluster.hpp"

namespace warren::test {

TEST_CASE("rule 4: of two changes to one version, a promotion included, only the first takes effect") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders");
  cluster::PlacementChange fence{orders, cluster.placement(orders), cluster::PlacementCause::Fenced};
  fence.next.version = fence.next.version.next();
  cluster::PlacementChange promotion = fence;
  promotion.cause = cluster::PlacementCause::Promoted;
  promotion.next.epoch = promotion.next.epoch.next();

  const auto outcome = cluster.submit(server::ChangePlacements{{fence, promotion}}, cluster["n2"]);

  CHECK(outcome->accepted == std::vector<std::uint8_t>{1, 0});
  CHECK(cluster.placement(orders) == fence.next);
}

TEST_CASE("rule 6: a mirror that says nothing for about a second is dropped, and rejoins by itself") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders");
  Part stalled = Part::Everything;
  SUBCASE("frozen") {}
  SUBCASE("with a stuck disk") { stalled = Part::Disk; }
  SUBCASE("with a stuck event loop") { stalled = Part::Queues; }

  cluster["n3"].hold(stalled);
  const Ticket order = cluster.connect("n1").publish(orders, "two lamps");
  cluster.run_for(700ms);
  CHECK_FALSE(cluster.answered(order));
  cluster.run_for(1300ms);
  CHECK(cluster.confirmed(order));
  CHECK(cluster.in_sync(orders) == Names{"n1", "n2"});

  cluster["n3"].release(stalled);
  cluster.run_until_in_sync(orders, {"n1", "n2", "n3"});
}

TEST_CASE("rule 6: a master that cannot have its mirror's removal committed confirms nothing") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders", R"({"ha-mode": "exactly", "ha-params": 2})");
  Client& shop = cluster.connect("n1");

  cluster.network().isolate("n1");
  const Ticket order = shop.publish(orders, "two lamps");
  cluster.run_for(10s);
  CHECK_FALSE(cluster.answered(order));

  cluster.network().rejoin("n1");
  cluster.run_until_confirmed(order);
  CHECK(cluster.drain(orders).bodies() == Bodies{"two lamps"});
}

TEST_CASE("rule 6: at the floor confirms wait, so that the absent member stays complete") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders");
  cluster["n2"].hold(Part::Queues);
  cluster["n3"].hold(Part::Queues);

  const Ticket order = cluster.connect("n1").publish(orders, "two lamps");
  cluster.run_for(5s);
  CHECK_FALSE(cluster.answered(order));
  CHECK(cluster.in_sync(orders).size() == 2);

  SUBCASE("one mirror returns") { cluster["n2"].release(Part::Queues); }
  SUBCASE("the other returns") { cluster["n3"].release(Part::Queues); }
  cluster.run_until_confirmed(order);
}

TEST_CASE("rule 6: ha-min-in-sync sets the floor, also for a queue declared while a node is down") {
  SimulatedCluster cluster;
  cluster["n3"].kill();
  const QueueId orders = cluster.declare_mirrored("orders", R"({"ha-mode": "all", "ha-min-in-sync": 3})");

  const Ticket order = cluster.connect("n1").publish(orders, "two lamps");
  cluster.run_for(5s);
  CHECK_FALSE(cluster.answered(order));

  cluster["n3"].start();
  cluster.run_until_confirmed(order);
}

TEST_CASE("rule 6: the floor counts no more replicas than the cluster has nodes") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders", R"({"ha-mode": "exactly", "ha-params": 7})");
  cluster["n3"].kill();
  cluster.publish(orders, {"two lamps"});
  CHECK(cluster.in_sync(orders) == Names{"n1", "n2"});
}

}  // namespace warren::test
