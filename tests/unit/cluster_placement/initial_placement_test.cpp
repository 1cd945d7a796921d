#include <set>

#include "tests/unit/cluster_placement/planned_cluster.hpp"

namespace warren::cluster {

TEST_CASE("a new queue is led from its client's node, with every replica in sync") {
  PlannedCluster cluster(3);
  cluster.declare(on_all(), 2);
  CHECK(cluster.master() == 2);
  CHECK(cluster.synced() == Numbers{1, 2, 3});
  CHECK(cluster.placement.in_sync_on(NodeId(3))->replica == cluster.node(3).store);
  CHECK(cluster.settled());
}

TEST_CASE("a new queue that is not durable names each replica by its node's boot") {
  PlannedCluster cluster(3);
  cluster.durability = Durability::Transient;
  cluster.declare(on_all());
  CHECK(cluster.placement.in_sync_on(NodeId(3))->replica.value() == cluster.node(3).boot.value());
}

TEST_CASE("an absent node starts in sync only if the floor needs it") {
  PlannedCluster cluster(3);
  cluster.take_down(3);
  MirrorRule rule = on_all();
  cluster.declare(rule);
  CHECK(cluster.holders() == Numbers{1, 2, 3});
  CHECK(cluster.synced() == Numbers{1, 2});

  rule.min_in_sync = 3;
  cluster.declare(rule);
  CHECK(cluster.synced() == Numbers{1, 2, 3});
}

TEST_CASE("an exclusive queue stays with its client, even on a draining node") {
  PlannedCluster cluster(3);
  cluster.exclusive = true;
  cluster.node(2).draining = true;
  cluster.declare(on_all(), 2);
  CHECK(cluster.holders() == Numbers{2});
  CHECK(cluster.settled());
}

TEST_CASE("a new master avoids draining and unlisted nodes") {
  PlannedCluster cluster(3);
  cluster.node(2).draining = true;
  cluster.declare(on_nodes({"n2", "rabbit@n3"}), 1);
  CHECK(cluster.master() == 3);
  CHECK(cluster.holders() == Numbers{2, 3});
}

TEST_CASE("a list that names no member leaves the queue on its client's node") {
  PlannedCluster cluster(3);
  cluster.declare(on_nodes({"elsewhere"}), 2);
  CHECK(cluster.holders() == Numbers{2});
  CHECK(cluster.settled());
}

TEST_CASE("the balanced locator spreads masters and mirrors") {
  PlannedCluster cluster(5);
  MirrorRule rule = on_exactly(2);
  rule.locator = MirrorRule::Locator::Balanced;
  for (int queue = 0; queue < 100; ++queue) {
    cluster.declare(rule);
    cluster.loads.add(cluster.placement);
  }
  for (const Candidate& node : cluster.nodes) {
    CHECK(cluster.loads.masters(node.id) == 20);
    CHECK(std::abs(cluster.loads.replicas(node.id) - 40) <= 2);
  }
}

TEST_CASE("the random locator reaches every available node and no other") {
  PlannedCluster cluster(4);
  cluster.take_down(4);
  std::set<std::uint64_t> masters;
  for (int queue = 0; queue < 50; ++queue) {
    cluster.declare({.locator = MirrorRule::Locator::Random});
    masters.insert(cluster.master());
  }
  CHECK(masters == std::set<std::uint64_t>{1, 2, 3});
}

}  // namespace warren::cluster
