// Deletions that are larger than a step, which is two objects in the simulation.
#include <string>
#include <vector>

#include "tests/simulation/harness/simulated_cluster.hpp"

namespace warren::test {
namespace {

TEST_CASE("a restarted node's transient queues go in steps, and all before it serves") {
  SimulatedCluster cluster;
  for (int i = 0; i < 9; ++i) cluster.declare_queue("q" + std::to_string(i), {.node = "n3", .durable = false});
  cluster.declare_queue("kept", {.node = "n3"});
  const auto queues = [&] { return cluster["n1"].metadata().read()->queues.size(); };

  cluster["n3"].kill();
  cluster["n3"].start();
  cluster.run_until([&] { return queues() < 10; }, "the first step");
  CHECK(queues() > 1);
  SUBCASE("undisturbed") {}
  SUBCASE("when it is killed again half way") {
    cluster["n3"].kill();
    cluster["n3"].start();
  }

  cluster.run_until_serving();
  CHECK(cluster["n3"].metadata().read()->queues.size() == 1);
  CHECK(cluster["n3"].metadata().read()->queue("/", "kept"));
}

TEST_CASE("a removed node's transient queues go in steps") {
  SimulatedCluster cluster;
  for (int i = 0; i < 9; ++i) cluster.declare_queue("q" + std::to_string(i), {.node = "n3", .durable = false});
  const auto queues = [&] { return cluster["n1"].metadata().read()->queues.size(); };

  cluster["n1"].consensus().remove_member(cluster["n3"].id(), cluster::OnLoss::Accept, [](const Result<>&) {});

  cluster.run_until([&] { return queues() < 9; }, "the first step");
  CHECK(queues() > 0);
  cluster.run_until([&] { return queues() == 0; }, "the other steps");
}

TEST_CASE("deletions that come together are paced, and other commands pass them") {
  constexpr std::size_t count = 20;
  SimulatedCluster cluster;
  SimulatedNode& node = cluster["n1"];
  std::vector<QueueId> queues;
  queues.reserve(count);
  for (std::size_t i = 0; i < count; ++i) queues.push_back(cluster.declare_queue("q" + std::to_string(i)));
  std::size_t answers = 0;
  const auto delete_all = [&] {
    answers = 0;
    for (const QueueId queue : queues)
      node.metadata().submit(server::DeleteQueue{queue}, {}, node.management(), [&](const auto&) { ++answers; });
  };

  SUBCASE("with a majority") {}
  SUBCASE("after they have all failed without one") {
    for (const char* other : {"n2", "n3"}) cluster[other].kill();
    delete_all();
    cluster.run_until([&] { return answers == count; }, "the failures", 15s);
    for (const char* other : {"n2", "n3"}) cluster[other].start();
    cluster.run_until_serving();
  }
  delete_all();
  REQUIRE(cluster.submit(server::DeclareExchange{"/", "passing", "direct"}, node));
  CHECK(node.metadata().read()->queues.size() > count / 2);
  cluster.run_until([&] { return answers == count; }, "the deletions");
  CHECK(node.metadata().read()->queues.empty());
}

TEST_CASE("leftover bindings are swept although the leader dies") {
  SimulatedCluster cluster;
  SimulatedNode& leader = cluster.raft_leader();
  SimulatedNode& survivor = cluster[leader.name() == "n1" ? "n2" : "n1"];
  const QueueId queue = cluster.declare_queue("sink", {.node = survivor.name()});
  for (int key = 0; key < 40; ++key) {
    const server::Binding binding{"amq.direct", server::Resource::Queue, "sink", std::to_string(key)};
    REQUIRE(cluster.submit(server::Bind{"/", binding}, survivor));
  }
  const auto held = [&] { return survivor.metadata().read()->vhost("/")->bindings.size(); };

  REQUIRE(cluster.submit(server::DeleteQueue{queue}, survivor));
  leader.kill();
  CHECK(held() > 0);
  SUBCASE("by the next leader") {}
  SUBCASE("before the name is given to a new queue") {
    cluster.declare_queue("sink", {.node = survivor.name()});
    CHECK(held() == 0);
  }
  cluster.run_until([&] { return held() == 0; }, "the sweep");
}

}  // namespace
}  // namespace warren::test
