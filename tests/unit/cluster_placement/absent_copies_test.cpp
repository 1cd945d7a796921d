#include "base/wire.hpp"
#include "tests/unit/cluster_placement/planned_cluster.hpp"

namespace warren::cluster {
namespace {

PlannedCluster two_copies(FeatureLevel level) {
  PlannedCluster cluster(3);
  cluster.level = level;
  cluster.declare(on_nodes({"n1", "n2"}));
  return cluster;
}

}  // namespace

TEST_CASE("at level 1 a restarted master sheds no replica, and the placement needs nothing new") {
  PlannedCluster cluster = two_copies(level_1);
  cluster.restart(1);
  cluster.take_down(2);
  cluster.step();
  CHECK(cluster.synced() == Numbers{1, 2});
  CHECK(wire::level_needed(cluster.placement) == level_1);
}

TEST_CASE("a restarted master must check its copy, and the replica that it sheds stays eligible") {
  PlannedCluster cluster = two_copies(level_2);
  cluster.restart(1);
  cluster.take_down(2);
  cluster.step();
  CHECK(cluster.placement.check == MasterCheck::Restarted);
  CHECK(cluster.placement.eligible_on(NodeId(2)));
}

TEST_CASE("an eligible replica is promoted only when the in-sync ones have had time to restart") {
  PlannedCluster cluster = two_copies(level_2);
  cluster.take_down(1);
  cluster.step();
  cluster.restart(1);
  cluster.take_down(2, 1s);
  CHECK(cluster.settled());
  cluster.take_down(2, AbsenceTimeouts{}.before_loss);
  CHECK(cluster.step() == PlacementCause::Promoted);
  CHECK(cluster.master() == 1);
  CHECK(cluster.placement.eligible_on(NodeId(2)));
}

TEST_CASE("a second doubt about a copy brings back no settled messages, but does cover new damage") {
  const auto id = [](std::uint64_t counter) { return MessageId{Epoch(1), counter}; };
  const IdSet surplus({{id(1), 30}});
  Placement placement;
  placement.add_unchecked({.node = NodeId(2), .after = id(20), .before = Epoch(2), .known = id(20)});

  placement.add_unchecked({.node = NodeId(2), .after = {}, .before = Epoch(3), .known = {Epoch(2), 5}});
  CHECK(placement.unchecked_on(NodeId(2))->wanted_among(surplus) == IdSet({{id(21), 10}}));

  placement.add_unchecked({.node = NodeId(2), .after = id(9), .before = Epoch(4), .known = id(9)});
  CHECK(placement.unchecked_on(NodeId(2))->wanted_among(surplus) == IdSet({{id(10), 21}}));
  CHECK(placement.unchecked.size() == 1);
}

}  // namespace warren::cluster
