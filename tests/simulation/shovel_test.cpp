// Shovels under the cluster's faults.
#include <algorithm>
#include <set>
#include <string>

#include "base/random.hpp"
#include "tests/simulation/harness/simulated_cluster.hpp"

namespace warren::test {
namespace {

const server::SetParameter shovel_to_archive{
    "/", "shovel", "s",
    R"({"dest-queue":"archive","dest-uri":"amqp://","src-prefetch-count":7,"src-queue":"orders","src-uri":"amqp://"})"};

server::BridgePlacement shovel_placement(SimulatedCluster& cluster) {
  const server::CatalogGuard catalog = cluster.any_serving().metadata().read();
  return catalog->bridges.empty() ? server::BridgePlacement{} : catalog->bridges.begin()->second;
}

std::uint64_t ready_in(SimulatedCluster& cluster, QueueId queue) {
  SimulatedNode& master = cluster.master_of(queue);
  const auto report = master.running() ? master.report(queue) : std::nullopt;
  return report ? report->ready : 0;
}

Bodies without_repeats(Bodies bodies) {
  std::set<std::string> seen;
  std::erase_if(bodies, [&](const std::string& body) { return !seen.insert(body).second; });
  return bodies;
}

struct ShovelScene {
  explicit ShovelScene(std::uint64_t seed) : cluster({.seed = seed, .loops = 2, .audits_messages = false}) {
    cluster.publish(orders, bodies);
    REQUIRE(cluster.submit(shovel_to_archive, cluster["n2"]));
    const std::uint64_t progress = 1 + Random(seed).below(60);
    cluster.run_until([&] { return ready_in(cluster, archive) >= progress; }, "the shovel to be midway");
  }

  SimulatedNode& runner() { return *cluster.find(shovel_placement(cluster).node); }

  Bodies archived() {
    cluster.run_for(10s);
    CHECK(cluster.drain(orders).bodies().empty());
    return cluster.drain(archive).bodies();
  }

  SimulatedCluster cluster;
  QueueId orders = cluster.declare_mirrored("orders");
  QueueId archive = cluster.declare_mirrored("archive");
  Bodies bodies = numbered("order", 120);
};

}  // namespace

TEST_CASE("a shovel whose node fails runs on another within two seconds, and loses and reorders nothing") {
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    CAPTURE(seed);
    ShovelScene scene(seed);
    if (seed % 2 == 0) scene.cluster.move_master(scene.orders, "n2");
    SimulatedNode& runner = scene.runner();
    if (seed % 3 == 0) {
      runner.cut_power();
    } else {
      runner.kill();
    }
    scene.cluster.run_until(
        [&] {
          return std::ranges::any_of(scene.cluster.nodes(), [&](SimulatedNode& node) {
            return node.running() && node.metadata().read()->bridges.begin()->second.node != runner.id();
          });
        },
        "the shovel to move", 2s);
    CHECK(without_repeats(scene.archived()) == scene.bodies);
  }
}

TEST_CASE("a shovel that is restarted, or whose node is stopped or drained, repeats nothing") {
  for (std::uint64_t seed = 1; seed <= 9; ++seed) {
    CAPTURE(seed);
    ShovelScene scene(seed);
    const server::BridgePlacement before = shovel_placement(scene.cluster);
    SimulatedNode& runner = scene.runner();
    if (seed % 3 == 0) {
      runner.stop();
    } else if (seed % 3 == 1) {
      runner.consensus().set_draining(runner.id(), true, [](const Result<>&) {});
    } else {
      const server::PlaceBridges restart{
          {{{"/", server::BridgeKind::Shovel, "s"}, before.epoch, before.node, before.boot}}};
      REQUIRE(scene.cluster.submit(restart, runner));
    }
    CHECK(scene.archived() == scene.bodies);
    CHECK(shovel_placement(scene.cluster).epoch > before.epoch);
  }
}

TEST_CASE("a shovel that was stored before the upgrade moves nothing until it is started") {
  SimulatedCluster cluster({.audits_messages = false, .level = level_1});
  const QueueId orders = cluster.declare_mirrored("orders");
  const QueueId archive = cluster.declare_mirrored("archive");
  cluster.publish(orders, {"order"});
  REQUIRE(cluster.submit(shovel_to_archive, cluster["n1"]));
  for (SimulatedNode& node : cluster.nodes()) {
    node.kill();
    node.install({.version = "later"});
    node.start();
    cluster.run_until_serving();
  }
  cluster.run_until([&] { return static_cast<bool>(shovel_placement(cluster).node); }, "the level to rise");

  REQUIRE(cluster.submit(shovel_to_archive, cluster["n1"]));  // As a definitions file does at each start.
  cluster.run_for(5s);
  CHECK(ready_in(cluster, orders) == 1);

  server::SetParameter start = shovel_to_archive;
  start.stopped = false;
  REQUIRE(cluster.submit(start, cluster["n1"]));
  cluster.run_until([&] { return ready_in(cluster, archive) == 1; }, "the order to be moved");
}

}  // namespace warren::test
