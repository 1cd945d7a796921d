#include "cluster/placement/zones.hpp"

#include <string_view>

#include "cluster/placement/stop_effect.hpp"
#include "tests/unit/cluster_placement/planned_cluster.hpp"

namespace warren::cluster {
namespace {

// One letter for each node's zone, and a dash for none.
PlannedCluster in_zones(std::string_view letters) {
  PlannedCluster cluster(letters.size());
  for (std::size_t i = 0; i < letters.size(); ++i) {
    if (letters[i] != '-') cluster.nodes[i].zone = std::string(1, letters[i]);
  }
  return cluster;
}

std::string zones_held(PlannedCluster& cluster) {
  std::string letters;
  for (const std::uint64_t number : cluster.holders()) letters += cluster.node(number).zone;
  return letters;
}

MirrorRule spanning_two(MirrorRule rule) {
  rule.min_in_sync = 1;
  rule.min_zones = 2;
  return rule;
}

}  // namespace

TEST_CASE("a new queue's copies are spread evenly over the zones, and stay there") {
  PlannedCluster cluster = in_zones("aaabbbcc");
  for (std::uint64_t client = 1; client <= 8; ++client) {
    cluster.declare(on_exactly(3), client);
    CHECK(zones_held(cluster) == "abc");
    CHECK(cluster.settled());
    cluster.declare(on_exactly(6), client);
    CHECK(zones_held(cluster) == "aabbcc");
    CHECK(cluster.settled());
  }
}

TEST_CASE("a queue that was declared while a zone was down moves a copy there, and loses none meanwhile") {
  PlannedCluster cluster = in_zones("aab");
  cluster.take_down(3);
  cluster.declare(on_exactly(2));
  CHECK(cluster.holders() == Numbers{1, 2});
  CHECK(cluster.settled());

  cluster.restart(3);
  cluster.step();
  CHECK(cluster.holders() == Numbers{1, 2, 3});
  CHECK(cluster.settled());
  cluster.fill(3);
  cluster.step();
  CHECK(cluster.holders() == Numbers{1, 3});
  CHECK(cluster.settled());
}

TEST_CASE("no copy moves until every node has a zone, unless the policy needs zones") {
  PlannedCluster cluster = in_zones("a-b");
  cluster.declare(on_nodes({"n1", "n2"}));
  cluster.rule = on_exactly(2);
  CHECK(cluster.settled());
  cluster.rule = spanning_two(on_exactly(2));
  cluster.step();
  CHECK(cluster.holders() == Numbers{1, 2, 3});
}

TEST_CASE("a move within a zone leaves room for a copy in the other zone, which its last confirms wait for") {
  PlannedCluster cluster = in_zones("aab");
  cluster.take_down(3);
  cluster.declare(spanning_two(on_exactly(2)));
  cluster.node(1).draining = true;
  REQUIRE(cluster.step() == PlacementCause::MoveRequested);
  REQUIRE(cluster.holders() == Numbers{1, 2});

  cluster.restart(3);
  cluster.step();
  CHECK(cluster.holders() == Numbers{1, 2, 3});
  cluster.fill(3);
  cluster.hand_over();
  cluster.step();
  CHECK(cluster.holders() == Numbers{2, 3});
  CHECK(cluster.settled());
}

TEST_CASE("a mirror that a confirm needs for its zone is not replaced by one in the master's") {
  PlannedCluster cluster = in_zones("aab");
  cluster.declare(spanning_two(on_exactly(2)));
  cluster.take_down(3, 60s);
  cluster.step();
  cluster.fill(2);
  CHECK(cluster.settled());
  CHECK(cluster.synced() == Numbers{1, 2, 3});
}

TEST_CASE("a promotion keeps the only replica of a needed zone in the in-sync set") {
  PlannedCluster cluster = in_zones("abb");
  cluster.declare(spanning_two(on_all()));
  cluster.take_down(1);
  CHECK(cluster.step() == PlacementCause::Promoted);
  CHECK(cluster.synced() == Numbers{1, 2, 3});
}

TEST_CASE("neither a node without a zone nor a damaged replica adds a zone") {
  PlannedCluster cluster = in_zones("aa-bc");
  cluster.declare(on_all());
  CHECK(count_zones(cluster.placement.in_sync, cluster.roster()) == 3);
  cluster.damage(5);
  CHECK(count_zones(cluster.placement.in_sync, cluster.roster()) == 2);
}

TEST_CASE("the loss of a zone costs what stopping all its nodes at once does") {
  PlannedCluster cluster = in_zones("aabbc");
  const auto effect = [&](std::string_view zone) {
    return effect_of_stopping(cluster.roster().in_zone(zone), cluster.queue(), cluster.roster());
  };
  cluster.declare(on_nodes({"n1", "n2"}));
  CHECK(effect("a") == StopEffect::Unavailable);
  CHECK(effect("b") == StopEffect::None);
  cluster.declare(spanning_two(on_nodes({"n1", "n2", "n3"})));
  CHECK(effect("b") == StopEffect::ConfirmsWait);
  cluster.declare(spanning_two(on_all()));
  CHECK(effect("a") == StopEffect::None);

  CHECK(majority_without(cluster.roster().in_zone("a"), cluster.roster()));
  cluster.take_down(5);
  CHECK_FALSE(majority_without(cluster.roster().in_zone("a"), cluster.roster()));
}

}  // namespace warren::cluster
