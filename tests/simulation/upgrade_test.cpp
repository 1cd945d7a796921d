// A node whose highest level is 1 stands in for release 0.1: the encoder aborts if anything newer is sent to it.
#include <algorithm>

#include "tests/simulation/seeds.hpp"
#include "tests/simulation/workload.hpp"

namespace warren::test {
namespace {

const cluster::Release earlier_release{.version = "earlier", .highest = level_1};
const cluster::Release holding_release{.version = "later", .holds_level = true};
const cluster::Release later_release{.version = "later"};

class Upgrader {
 public:
  Upgrader(SimulatedCluster& cluster, std::uint64_t seed) : cluster_(cluster), random_(seed) {}

  SimulatedNode& any_node() { return cluster_.nodes()[random_.below(cluster_.nodes().size())]; }

  // It does not wait for the node to catch up, so the next fault may find it anywhere on its way.
  void restart(SimulatedNode& node) {
    if (random_.one_in(3)) {
      node.stop();
      cluster_.run_until([&] { return !node.running(); }, "a node to stop");
    } else {
      random_.one_in(2) ? node.kill() : node.cut_power();
    }
    pause();
    node.start();
    pause();
  }

  void crash_all() {
    for (SimulatedNode& node : cluster_.nodes()) node.cut_power();
    for (SimulatedNode& node : cluster_.nodes()) node.start();
    pause();
  }

  bool all_at(FeatureLevel level) {
    return std::ranges::all_of(cluster_.nodes(),
                               [&](const SimulatedNode& node) { return node.consensus().view()->level == level; });
  }

 private:
  // A refill would hide that two nodes applied a command differently, so this looks out for one.
  void pause() {
    const auto differs = [](const SimulatedNode& node) {
      return node.running() && node.consensus().view()->trouble.find("catalog") != std::string::npos;
    };
    const Duration span = random_.below(random_.one_in(2) ? 20 : 1500) * 1ms;
    CHECK_FALSE(cluster_.time().run_until([&] { return std::ranges::any_of(cluster_.nodes(), differs); }, span));
  }

  SimulatedCluster& cluster_;
  Random random_;
};

void run_upgrade(std::uint64_t seed) {
  Random random(seed);
  SimulatedCluster cluster({.seed = seed, .level = level_1});
  const QueueId everywhere = cluster.declare_mirrored("everywhere");
  const QueueId twice = cluster.declare_mirrored("twice", R"({"ha-mode": "exactly", "ha-params": 2})");
  cluster.set_policy("changing|passing", R"({"ha-mode": "all"})");
  Workload workload(cluster, random.next(), {everywhere, twice}, {cluster.declare_queue("changing", {.node = "n2"})});
  Upgrader upgrader(cluster, random.next());

  for (int step = 0; step < 5; ++step) {
    SimulatedNode& node = upgrader.any_node();
    node.install(random.one_in(3) ? earlier_release : holding_release);
    random.one_in(6) ? upgrader.crash_all() : upgrader.restart(node);
    REQUIRE(upgrader.all_at(level_1));
  }
  for (SimulatedNode& node : cluster.nodes()) {
    node.install(later_release);
    upgrader.restart(node);
  }
  random.one_in(3) ? upgrader.crash_all() : upgrader.restart(upgrader.any_node());

  cluster.run_until([&] { return upgrader.all_at(level_2); }, "the level to rise");
  cluster.run_until_serving();
  workload.finish();
  for (const QueueId queue : workload.queues()) {
    if (cluster.ledger().is_deleted(queue)) continue;
    cluster.drain(queue);
    CHECK_FALSE(cluster.ledger().loss_reported(queue));
  }
}

}  // namespace

TEST_CASE("upgrade chaos: nothing is lost while levels are mixed, on the way back, or as the level rises") {
  for_each_seed(60, run_upgrade);
}

}  // namespace warren::test
