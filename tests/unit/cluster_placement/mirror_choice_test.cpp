#include "base/random.hpp"
#include "tests/unit/cluster_placement/planned_cluster.hpp"

namespace warren::cluster {

TEST_CASE("a queue mirrored on all nodes gains a later joiner once it votes") {
  PlannedCluster cluster(3);
  cluster.declare(on_all());
  cluster.join(4);
  cluster.node(4).voter = false;
  CHECK(cluster.settled());
  cluster.node(4).voter = true;
  CHECK(cluster.step() == PlacementCause::MirrorsChanged);
  CHECK(cluster.holders() == Numbers{1, 2, 3, 4});
}

TEST_CASE("a policy change adds replicas before it removes any") {
  PlannedCluster cluster(3);
  cluster.declare(on_nodes({"n1", "n2"}));
  cluster.rule = on_nodes({"n1", "n3"});
  cluster.step();
  CHECK(cluster.holders() == Numbers{1, 2, 3});
  CHECK(cluster.settled());
  cluster.fill(3);
  cluster.step();
  CHECK(cluster.holders() == Numbers{1, 3});
  CHECK(cluster.synced() == Numbers{1, 3});
}

TEST_CASE("without its policy a queue loses its mirrors") {
  PlannedCluster cluster(3);
  cluster.declare(on_all());
  cluster.rule = {};
  cluster.step();
  CHECK(cluster.holders() == Numbers{1});
}

TEST_CASE("exactly replaces a mirror only after the grace period, and only if another node is there") {
  PlannedCluster cluster(3);
  cluster.declare(on_nodes({"n1", "n2"}));
  cluster.rule = on_exactly(2);
  cluster.drop(2);
  cluster.take_down(2, 59s);
  CHECK(cluster.settled());
  cluster.take_down(2, 60s);
  cluster.take_down(3);
  CHECK(cluster.settled());
  cluster.restart(3);
  cluster.step();
  CHECK(cluster.holders() == Numbers{1, 2, 3});
  CHECK(cluster.settled());
  cluster.fill(3);
  cluster.step();
  CHECK(cluster.holders() == Numbers{1, 3});
}

TEST_CASE("an unlisted master hands over once a listed mirror is in sync") {
  PlannedCluster cluster(3);
  cluster.declare({});
  cluster.rule = on_nodes({"n3"});
  cluster.step();
  CHECK(cluster.settled());
  cluster.fill(3);
  CHECK(cluster.step() == PlacementCause::MoveRequested);
  cluster.hand_over();
  cluster.step();
  CHECK(cluster.holders() == Numbers{3});
}

TEST_CASE("a drain moves an unmirrored queue through a temporary mirror, and picks again if that dies") {
  PlannedCluster cluster(3);
  cluster.declare({.sync = MirrorRule::Sync::Manual});
  cluster.node(1).draining = true;
  CHECK(cluster.step() == PlacementCause::MoveRequested);
  CHECK(cluster.placement.sync_requested);
  CHECK(cluster.settled());

  cluster.take_down(2);
  CHECK(cluster.step() == PlacementCause::MoveCancelled);
  CHECK(cluster.step() == PlacementCause::MoveRequested);
  cluster.fill(3);
  cluster.hand_over();
  cluster.step();
  CHECK(cluster.step() == PlacementCause::SyncEnded);
  CHECK(cluster.holders() == Numbers{3});
}

TEST_CASE("a removed member's place in the in-sync set is kept until the floor is met without it") {
  PlannedCluster cluster(4);
  cluster.declare(on_nodes({"n1", "n2", "n3"}));
  cluster.rule = on_exactly(3);
  cluster.drop(3);
  cluster.remove(2);
  cluster.step();
  CHECK(cluster.synced() == Numbers{1, 2});
  CHECK(cluster.settled());
  cluster.fill(4);
  cluster.step();
  CHECK(cluster.synced() == Numbers{1, 4});
  CHECK(cluster.holders() == Numbers{1, 3, 4});
}

namespace {

void disturb(PlannedCluster& cluster, Random& random) {
  const std::uint64_t node = 1 + random.below(5);
  const std::vector<MirrorRule> rules{{}, on_all(), on_exactly(2), on_exactly(3), on_nodes({"n2", "n4"})};
  const bool mirror = node != cluster.master() && cluster.placement.includes(NodeId(node));
  switch (random.below(6)) {
    case 0:
      return cluster.take_down(node, random.below(2) * 1h);
    case 1:
      return cluster.restart(node);
    case 2:
      cluster.node(node).draining = random.one_in(2);
      return;
    case 3:
      cluster.rule = rules[random.below(rules.size())];
      return;
    default:
      if (mirror) cluster.fill(node);
      if (cluster.placement.in_sync_on(cluster.placement.successor)) cluster.hand_over();
  }
}

}  // namespace

TEST_CASE("whatever happens, the planner comes to rest, and promotes only what was in sync") {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    PlannedCluster cluster(5);
    cluster.declare(on_exactly(3));
    for (int round = 0; round < 40; ++round) {
      disturb(cluster, random);
      for (int steps = 0; !cluster.settled(); ++steps) {
        REQUIRE(steps < 5);
        const Numbers before = cluster.synced();
        cluster.step();
        REQUIRE(cluster.placement.in_sync_on(cluster.placement.master));
        REQUIRE(std::ranges::includes(before, cluster.synced()));
        REQUIRE(std::ranges::includes(cluster.holders(), cluster.synced()));
        REQUIRE(cluster.synced().size() >= std::min(before.size(), cluster.rule.effective_min_in_sync(5)));
      }
    }
  }
}

}  // namespace warren::cluster
