#include "tests/unit/cluster_placement/planned_cluster.hpp"

namespace warren::cluster {
namespace {

TEST_CASE("an unchecked displaced copy is let go while it is away, and is a mirror again until it is checked") {
  PlannedCluster cluster(3);
  cluster.level = level_2;
  cluster.declare(on_nodes({"n1", "n2"}));
  cluster.rule = on_nodes({"n1"});
  cluster.take_down(2);
  cluster.node(2).displaced = true;
  cluster.node(2).voter = false;
  cluster.placement.add_unchecked({.node = NodeId(2), .before = cluster.placement.epoch});
  cluster.placement.verification = Verification::Done;
  cluster.step();
  CHECK(cluster.holders() == Numbers{1});
  CHECK(cluster.settled());

  cluster.restart(2);
  cluster.node(2).displaced = false;
  cluster.node(2).voter = true;
  cluster.step();
  CHECK(cluster.holders() == Numbers{1, 2});
  CHECK(cluster.settled());

  cluster.placement.unchecked.clear();
  cluster.placement.verification = Verification::Done;
  cluster.step();
  CHECK(cluster.holders() == Numbers{1});
}

}  // namespace
}  // namespace warren::cluster
