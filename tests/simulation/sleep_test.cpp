// The master of a queue that has never been used sleeps, and nobody can tell.
#include "tests/simulation/harness/simulated_cluster.hpp"

namespace warren::test {
namespace {

struct UnusedQueue {
  UnusedQueue() {
    cluster.run_for(3s);
    REQUIRE(cluster["n1"].report(queue)->memory_bytes == 0);
  }

  SimulatedCluster cluster;
  QueueId queue = cluster.declare_queue("orders");
};

}  // namespace

TEST_CASE_FIXTURE(UnusedQueue, "a sleeping master wakes for a client, and then keeps its message ids") {
  for (const std::string body : {"two lamps", "a rug"}) {
    cluster.publish(queue, {body});
    CHECK(cluster.drain(queue).bodies() == Bodies{body});
    cluster.run_for(90s);
  }
  CHECK(cluster["n1"].report(queue)->account->received == 2);
}

TEST_CASE_FIXTURE(UnusedQueue, "a sleeping master follows a new policy") {
  SUBCASE("that mirrors it") {
    cluster.set_policy("orders", R"({"ha-mode": "all"})");
    cluster.run_until_in_sync(queue, {"n1", "n2", "n3"});
  }
  SUBCASE("that lets it expire") {
    cluster.set_policy("orders", R"({"expires": 1000})");
    cluster.run_until([&] { return cluster.ledger().is_deleted(queue); }, "the queue to expire");
  }
}

TEST_CASE_FIXTURE(UnusedQueue, "an unused queue is mirrored again on a node that missed its time without mirrors") {
  cluster.set_policy("orders", R"({"ha-mode": "nodes", "ha-params": ["n1", "n2"]})");
  cluster.run_until_in_sync(queue, {"n1", "n2"});

  cluster["n2"].hold(Part::Queues);
  cluster.set_policy("orders", R"({"max-length": 10})");
  cluster.run_until_in_sync(queue, {"n1"});
  cluster.run_for(3s);
  cluster.set_policy("orders", R"({"ha-mode": "nodes", "ha-params": ["n1", "n2"]})");
  cluster["n2"].release(Part::Queues);

  cluster.run_until_in_sync(queue, {"n1", "n2"});
}

TEST_CASE_FIXTURE(UnusedQueue, "a sleeping master stops in good order, and can be moved") {
  cluster["n1"].stop();
  cluster.run_until([&] { return !cluster["n1"].running(); }, "the stop");
  CHECK_FALSE(cluster.placement(queue).master_boot);

  cluster["n1"].start();
  cluster.run_for(3s);
  cluster.move_master(queue, "n2");
  CHECK(cluster.master_of(queue).name() == "n2");
}

}  // namespace warren::test
