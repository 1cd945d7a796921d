#include "cluster/placement/requests.hpp"

#include "cluster/placement/stop_effect.hpp"
#include "tests/unit/cluster_placement/planned_cluster.hpp"

namespace warren::cluster {

TEST_CASE("a move is refused with the reason") {
  PlannedCluster cluster(4);
  cluster.declare(on_nodes({"n1", "n2", "n3"}));
  cluster.take_down(2);
  cluster.node(3).draining = true;
  const auto refusal = [&](std::uint64_t to) {
    return request_move(cluster.queue(), cluster.node(to), cluster.roster()).error().message;
  };
  CHECK(refusal(2) == "n2 is not available");
  CHECK(refusal(3) == "n3 is drained: resume it first");
  CHECK(refusal(4) == "the queue's policy does not list n4");
  cluster.take_down(1);
  CHECK(refusal(3) == "the queue has no master to move: n1 is unavailable");
}

TEST_CASE("a move to the present master calls off the one under way") {
  PlannedCluster cluster(3);
  cluster.declare({});
  for (const std::uint64_t to : {2U, 1U}) {
    const auto change = request_move(cluster.queue(), cluster.node(to), cluster.roster());
    cluster.placement = change->value_or(PlacementChange{}).next;
  }
  cluster.step();
  CHECK(cluster.holders() == Numbers{1});
}

TEST_CASE("rebalancing evens out the masters with the fewest moves") {
  PlannedCluster cluster(3);
  cluster.declare(on_all());
  std::vector<PlacedQueue> queues;
  for (std::uint64_t id = 1; id <= 10; ++id) {
    queues.push_back({QueueId(id), cluster.placement, cluster.rule, Durability::Durable});
    cluster.loads.add(cluster.placement);
  }
  const auto moves_to = [&](std::uint64_t node) {
    return std::ranges::count(rebalance(queues, cluster.roster(), cluster.loads), NodeId(node),
                              &PlacementChange::subject);
  };
  CHECK(moves_to(2) == 3);
  CHECK(moves_to(3) == 3);
  cluster.drop(3);
  CHECK(moves_to(2) == 5);
  CHECK(moves_to(3) == 0);
}

TEST_CASE("a forced promotion is the last resort, and says what it may lose") {
  PlannedCluster cluster(3);
  cluster.declare(on_nodes({"n1", "n2"}));
  const auto force = [&](const Candidate* to) {
    return force_promotion(cluster.queue(), to, cluster.roster(), cluster.loads);
  };
  CHECK(force(nullptr).error().message.starts_with("the queue has a working master on n1"));
  cluster.take_down(1);
  CHECK(force(nullptr).error().message.starts_with("n2 is in sync"));
  cluster.drop(2);
  CHECK(force(nullptr)->warning.starts_with("n2 is not in sync"));
  CHECK(force(nullptr)->warning.find("wait for n1") != std::string::npos);
  CHECK(force(&cluster.node(3))->warning.starts_with("n3 has no copy"));
}

TEST_CASE("the effect of stopping a node follows the copies that would be left") {
  PlannedCluster cluster(3);
  const auto effect = [&] { return effect_of_stopping(NodeId(1), cluster.queue(), cluster.roster()); };
  cluster.declare(on_all());
  CHECK(effect() == StopEffect::None);
  cluster.drop(3);
  CHECK(effect() == StopEffect::ConfirmsWait);
  cluster.declare(on_exactly(2));
  CHECK(effect() == StopEffect::SingleCopy);
  cluster.declare({});
  CHECK(effect() == StopEffect::Unavailable);
  cluster.durability = Durability::Transient;
  CHECK(effect() == StopEffect::Deleted);

  CHECK(majority_without(NodeId(1), cluster.roster()));
  cluster.take_down(3);
  CHECK_FALSE(majority_without(NodeId(1), cluster.roster()));
  CHECK(majority_without(NodeId(3), cluster.roster()));
}

}  // namespace warren::cluster
