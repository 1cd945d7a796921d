#include "tests/unit/cluster_placement/planned_cluster.hpp"

namespace warren::cluster {

TEST_CASE("a dead master is replaced and dropped in one step") {
  PlannedCluster cluster(3);
  cluster.declare(on_all());
  cluster.take_down(1);
  CHECK(cluster.step() == PlacementCause::Promoted);
  CHECK(cluster.placement.epoch == Epoch(2));
  CHECK(cluster.placement.master_boot == cluster.node(cluster.master()).boot);
  CHECK(cluster.placement.redelivered_through == MessageId{Epoch(2), 0});
  CHECK(cluster.synced() == Numbers{2, 3});
  CHECK(cluster.holders() == Numbers{1, 2, 3});
  CHECK(cluster.settled());
}

TEST_CASE("at the floor the dead master stays in the in-sync set") {
  PlannedCluster cluster(3);
  cluster.declare(on_all());
  cluster.drop(2);
  cluster.take_down(1);
  cluster.step();
  CHECK(cluster.master() == 3);
  CHECK(cluster.synced() == Numbers{1, 3});
}

TEST_CASE("the floor keeps a complete replica in preference to a damaged one") {
  PlannedCluster cluster(3);
  cluster.declare(on_all());
  cluster.damage(2);
  cluster.take_down(1);
  cluster.step();
  CHECK(cluster.synced() == Numbers{1, 3});
}

TEST_CASE("promotion prefers a replica that has not restarted") {
  PlannedCluster cluster(3);
  cluster.declare(on_all());
  cluster.restart(1);
  cluster.restart(2);
  cluster.step();
  CHECK(cluster.master() == 3);
}

TEST_CASE("after a full stop a queue keeps its master") {
  PlannedCluster cluster(3);
  cluster.declare(on_all(), 2);
  for (const std::uint64_t node : {1U, 2U, 3U}) cluster.restart(node);
  cluster.step();
  CHECK(cluster.master() == 2);
  CHECK(cluster.synced() == Numbers{1, 2, 3});
}

TEST_CASE("a stopping node is never promoted") {
  PlannedCluster cluster(3);
  cluster.declare(on_nodes({"n1", "n2"}));
  cluster.take_down(1);
  cluster.node(2).stopping = true;
  CHECK(cluster.settled());
}

TEST_CASE("only a master that stopped in good order and returns itself spares the redelivered flag") {
  PlannedCluster cluster(3);
  cluster.declare(on_nodes({"n1", "n2"}));
  cluster.placement.master_boot = {};
  cluster.restart(1);
  SUBCASE("it returns") {
    cluster.take_down(2);
    cluster.step();
    CHECK(cluster.placement.redelivered_through == MessageId{});
  }
  SUBCASE("another takes over") {
    cluster.step();
    CHECK(cluster.placement.redelivered_through == MessageId{Epoch(2), 0});
  }
}

TEST_CASE("a mirror that is not in sync is promoted only by the matching policy, and not in haste") {
  PlannedCluster cluster(3);
  cluster.declare(on_nodes({"n1", "n2"}));
  cluster.drop(2);
  cluster.take_down(1, 1h);
  cluster.rule.on_shutdown = MirrorRule::Promote::Always;
  CHECK(cluster.settled());

  SUBCASE("on failure") { cluster.rule.on_failure = MirrorRule::Promote::Always; }
  SUBCASE("on shutdown") { cluster.placement.master_boot = {}; }
  cluster.take_down(1, 1s);
  CHECK(cluster.settled());
  cluster.take_down(1, AbsenceTimeouts{}.before_loss);
  CHECK(cluster.step() == PlacementCause::PromotedWithLoss);
  CHECK(cluster.placement.in_sync == std::vector<InSyncReplica>{{NodeId(2), ReplicaId{}, cluster.node(2).boot}});
}

TEST_CASE("a damaged master waits for a complete replica, and leads again only if there is none") {
  PlannedCluster cluster(3);
  cluster.declare(on_nodes({"n1", "n2"}));
  cluster.damage(1);
  cluster.take_down(2, 1h);
  CHECK(cluster.settled());
  cluster.remove(2);
  CHECK(cluster.step() == PlacementCause::PromotedWithLoss);
  CHECK(cluster.holders() == Numbers{1});
}

TEST_CASE("an unmirrored durable queue waits for its node, and starts empty if that is removed") {
  PlannedCluster cluster(3);
  cluster.declare({});
  cluster.take_down(1, 1h);
  CHECK(cluster.settled());
  cluster.remove(1);
  CHECK(cluster.step() == PlacementCause::PromotedWithLoss);
  CHECK(cluster.holders() == Numbers{2});
}

TEST_CASE("a queue that is not durable is given up once no in-sync replica can return") {
  PlannedCluster cluster(3);
  cluster.durability = Durability::Transient;
  cluster.declare(on_nodes({"n1", "n2"}));
  cluster.restart(1);
  cluster.take_down(2, 10s);
  CHECK(cluster.settled());
  SUBCASE("the last one restarts") { cluster.restart(2); }
  SUBCASE("the last one has closed its clients") { cluster.take_down(2, AbsenceTimeouts{}.before_deleting); }
  CHECK(cluster.abandoned());
}

TEST_CASE("an exclusive queue goes with its node's boot, even if it is durable") {
  PlannedCluster cluster(3);
  cluster.exclusive = true;
  cluster.declare(on_all());
  cluster.restart(1);
  CHECK(cluster.abandoned());
}

}  // namespace warren::cluster
