#include "tests/simulation/harness/simulated_cluster.hpp"

namespace warren::test {

TEST_CASE("rule 10: a snapshot from earlier in a run is refused although the catalog has not changed since") {
  for (const std::string name : {"n1", "n2", "n3"}) {
    SimulatedCluster cluster;
    SimulatedNode& node = cluster[name];
    const QueueId queue = cluster.declare_queue("only copy", {.node = name});
    cluster.publish(queue, {"before"});
    cluster.run_for(2s);
    const Directory snapshot = node.snapshot();
    cluster.publish(queue, {"after"});
    cluster.run_for(200ms);
    node.kill();
    const Directory latest = node.snapshot();

    node.restore(snapshot);
    node.start();
    const auto refused = [&] { return node.consensus().view()->trouble.find("older copy") != std::string::npos; };
    cluster.run_until(refused, "the snapshot to be refused");
    node.kill();
    node.restore(latest);
    node.start();

    CHECK(cluster.drain(queue).bodies() == Bodies{"before", "after"});
  }
}

TEST_CASE("a directory whose generation is unreadable is not taken for an older copy") {
  SimulatedCluster cluster;
  const QueueId queue = cluster.declare_queue("only copy");
  cluster.publish(queue, {"kept"});
  cluster.run_for(2s);
  cluster["n1"].kill();
  cluster["n1"].disk().flip_bit("messages/generation-0", 0);
  cluster["n1"].start();

  CHECK(cluster.drain(queue).bodies() == Bodies{"kept"});
}

}  // namespace warren::test
