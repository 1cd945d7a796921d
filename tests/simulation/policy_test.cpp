// Mirroring policies, applied to queues that are in use.
#include "tests/simulation/harness/simulated_cluster.hpp"

namespace warren::test {

TEST_CASE("a policy adds mirrors to a full queue, and takes them away again") {
  SimulatedCluster cluster;
  QueueOptions options;
  SUBCASE("durable") {}
  SUBCASE("not durable") { options.durable = false; }
  SUBCASE("auto-delete") { options.auto_delete = true; }
  const QueueId orders = cluster.declare_queue("orders", options);
  cluster.publish(orders, numbered("order", 50, 500));

  cluster.set_policy("orders", R"({"ha-mode": "all"})");
  cluster.run_until_in_sync(orders, {"n1", "n2", "n3"});
  cluster.set_policy("orders", R"({"ha-mode": "nodes", "ha-params": ["rabbit@n3"]})");
  cluster.run_until_in_sync(orders, {"n3"});

  CHECK(cluster.holders(orders) == Names{"n3"});
  cluster["n1"].kill();
  Client& worker = cluster.connect("n2");
  worker.consume(orders);
  cluster.run_until([&] { return worker.held_ids() == 50; }, "every message");
  CHECK(worker.redelivered() == Bodies{});
}

TEST_CASE("ha-mode all covers a node that joins later") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders");
  cluster.publish(orders, {"two lamps"});
  cluster.join();
  cluster.run_until_in_sync(orders, {"n1", "n2", "n3", "n4"});
  CHECK(cluster["n4"].disk_holds("two lamps"));
}

TEST_CASE("ha-mode exactly replaces a mirror that stays away") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders", R"({"ha-mode": "exactly", "ha-params": 2})");
  const Names before = cluster.holders(orders);
  cluster[before.back()].kill();
  cluster.run_for(55s);
  CHECK(cluster.holders(orders) == before);
  cluster.run_until_in_sync(orders, {"n1", before.back() == "n2" ? "n3" : "n2"});
  cluster.run_until([&] { return cluster.holders(orders).size() == 2; }, "the old mirror to go");
}

TEST_CASE("manual sync waits for the action, or for the older messages to drain") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_queue("orders");
  cluster.publish(orders, {"old"});
  cluster.set_policy("orders", R"({"ha-mode": "all", "ha-sync-mode": "manual"})");
  cluster.run_for(5s);
  CHECK(cluster.in_sync(orders) == Names{"n1"});

  SUBCASE("the action") {
    CHECK(cluster.await([&](auto done) { cluster["n2"].operations().sync(orders, done); }));
  }
  SUBCASE("drained") { cluster.drain(orders); }
  cluster.run_until_in_sync(orders, {"n1", "n2", "n3"});
  cluster.run_until([&] { return !cluster.placement(orders).sync_requested; }, "the request to end");
}

TEST_CASE("cancel_sync stops a manual sync") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_queue("orders");
  cluster.publish(orders, {"old"});
  cluster["n2"].hold(Part::Queues);
  cluster.set_policy("orders", R"({"ha-mode": "nodes", "ha-params": ["n1", "n2"], "ha-sync-mode": "manual"})");
  cluster.run_for(100ms);

  CHECK(cluster.await([&](auto done) { cluster["n1"].operations().sync(orders, done); }));
  CHECK(cluster.placement(orders).sync_requested);
  CHECK(cluster.await([&](auto done) { cluster["n1"].operations().cancel_sync(orders, done); }));
  cluster["n2"].release(Part::Queues);

  cluster.run_for(5s);
  CHECK(cluster.in_sync(orders) == Names{"n1"});
}

TEST_CASE("a quorum queue is mirrored on three nodes, or on as many as it asks for") {
  SimulatedCluster cluster({.nodes = 5});
  const QueueId three = cluster.declare_queue("three", {.arguments = R"({"x-queue-type": "quorum"})"});
  const QueueId five =
      cluster.declare_queue("five", {.arguments = R"({"x-queue-type": "quorum", "x-quorum-initial-group-size": 5})"});
  CHECK(cluster.in_sync(three).size() == 3);
  CHECK(cluster.in_sync(five).size() == 5);
}

TEST_CASE("the locator chooses a new queue's master") {
  SimulatedCluster cluster;
  cluster.set_policy("by policy", R"({"queue-master-locator": "min-masters"})");
  std::set<std::string> masters{cluster.master_of(cluster.declare_queue("local")).name()};
  masters.insert(cluster.master_of(cluster.declare_queue("by policy")).name());
  masters.insert(
      cluster
          .master_of(cluster.declare_queue("by argument", {.arguments = R"({"x-queue-leader-locator": "balanced"})"}))
          .name());
  CHECK(masters.size() == 3);
}

TEST_CASE("exclusive and non-durable queues are deleted once their node has closed its clients") {
  SimulatedCluster cluster;
  cluster.set_policy("mirrored|exclusive", R"({"ha-mode": "all"})");
  const QueueId exclusive = cluster.declare_queue("exclusive", {.node = "n3", .durable = false, .exclusive = true});
  const QueueId passing = cluster.declare_queue("passing", {.node = "n3", .durable = false});
  const QueueId mirrored = cluster.declare_queue("mirrored", {.node = "n3", .durable = false});
  const QueueId durable = cluster.declare_queue("durable", {.node = "n3"});
  CHECK(cluster.holders(exclusive) == Names{"n3"});

  cluster.network().isolate("n3");
  cluster.run_until([&] { return cluster["n3"].consensus().view()->service == cluster::Service::Out; },
                    "n3 to give up");
  CHECK_FALSE(cluster.ledger().is_deleted(exclusive));
  CHECK_FALSE(cluster.ledger().is_deleted(passing));

  cluster.run_until([&] { return cluster.ledger().is_deleted(exclusive) && cluster.ledger().is_deleted(passing); },
                    "the deletions");
  CHECK_FALSE(cluster.ledger().is_deleted(mirrored));
  CHECK_FALSE(cluster.ledger().is_deleted(durable));
}

TEST_CASE("a dead node's exclusive queue goes sooner, so that its client can declare it again elsewhere") {
  SimulatedCluster cluster;
  const QueueId replies = cluster.declare_queue("replies", {.node = "n3", .durable = false, .exclusive = true});
  cluster.run_for(1s);  // The members are slower to hold an election just after their first.
  cluster["n3"].kill();
  cluster.run_for(3500ms);
  CHECK(cluster.ledger().is_deleted(replies));
}

TEST_CASE("a leader that was frozen does not take its own absence for another's") {
  SimulatedCluster cluster({.nodes = 5});
  SimulatedNode& leader = cluster.raft_leader();
  const std::string home = leader.name() == "n5" ? "n4" : "n5";
  const QueueId passing = cluster.declare_queue("passing", {.node = home, .durable = false});
  cluster.network().isolate(home);
  cluster.run_for(2s);

  leader.hold(Part::Everything);
  cluster.network().rejoin(home);
  cluster.run_for(20s);
  leader.release(Part::Everything);
  cluster.run_for(5s);

  CHECK_FALSE(cluster.ledger().is_deleted(passing));
}

}  // namespace warren::test
