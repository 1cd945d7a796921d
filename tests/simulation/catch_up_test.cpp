// Rule 3, how a mirror connects, and rule 5, how it joins the in-sync set.
#include "tests/simulation/harness/simulated_cluster.hpp"

namespace warren::test {
namespace {

cluster::MirrorProgress mirror_report(SimulatedCluster& cluster, QueueId queue, std::string_view mirror) {
  const auto report = cluster.run_until_master_of(queue).report(queue).value_or(server::QueueReport{});
  const auto found = std::ranges::find(report.mirrors, cluster[mirror].id(), &cluster::MirrorProgress::node);
  return found == report.mirrors.end() ? cluster::MirrorProgress{} : *found;
}

}  // namespace

TEST_CASE("rule 3: a mirror does not answer a master whose placement it has not applied") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders");
  cluster.publish(orders, {"before"});
  const bool n3_leads_raft = cluster.raft_leader().name() == "n3";
  const std::string slow = n3_leads_raft ? "n2" : "n3";

  cluster[slow].hold(Part::Catalog);
  cluster.move_master(orders, n3_leads_raft ? "n3" : "n2");
  cluster.run_for(300ms);
  CHECK_FALSE(mirror_report(cluster, orders, slow).connected);

  cluster[slow].release(Part::Catalog);
  cluster.run_until([&] { return mirror_report(cluster, orders, slow).connected; }, "the mirror to answer");
}

TEST_CASE("rule 3: a deposed master that still reaches its mirror cannot confirm") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders", R"({"ha-mode": "nodes", "ha-params": ["n1", "n2"]})");
  Client& behind = cluster.connect("n1");
  cluster.run_until_confirmed(behind.publish(orders, "before"));

  cluster["n1"].hold(Part::Catalog);
  cluster.run_until([&] { return cluster.master_of(orders).name() == "n2"; }, "the promotion");
  cluster.run_until_master_of(orders);
  const Ticket stale = behind.publish(orders, "to the old master");
  cluster.run_for(500ms);
  CHECK_FALSE(cluster.answered(stale));

  cluster["n1"].release(Part::Catalog);
  cluster.run_until_confirmed(stale);
  CHECK(cluster.drain(orders).bodies() == Bodies{"before", "to the old master"});
}

TEST_CASE("rule 3: the master's messages replace a returning mirror's") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders");
  Client& doomed = cluster.connect("n1");
  cluster.run_until_confirmed(doomed.publish(orders, "settled while it was away"));
  cluster.network().isolate("n1");
  doomed.publish(orders, "never committed");
  cluster.run_for(100ms);
  REQUIRE(cluster["n1"].disk_holds("never committed"));
  cluster["n1"].cut_power();
  cluster.drain(orders);
  cluster.publish(orders, {"published while it was away"});

  cluster["n1"].start();
  cluster.run_until_in_sync(orders, {"n1", "n2", "n3"});
  cluster.move_master(orders, "n1");

  CHECK(cluster.drain(orders).bodies() == Bodies{"published while it was away"});
}

TEST_CASE("rule 3: a returning mirror is sent only what it lacks") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders");
  cluster.publish(orders, numbered("old", 500, 100));
  cluster["n3"].kill();
  cluster.publish(orders, numbered("new", 40, 100));

  cluster["n3"].start();
  cluster.run_until_in_sync(orders, {"n1", "n2", "n3"});

  CHECK(mirror_report(cluster, orders, "n3").sent_messages == 40);
}

TEST_CASE("rule 3: a mirror that is catching up, however slowly, never stops the queue") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_queue("orders");
  cluster.publish(orders, numbered("old", 300, 200));
  cluster["n2"].hold(Part::Disk);
  cluster.set_policy("orders", R"({"ha-mode": "nodes", "ha-params": ["n1", "n2"]})");

  Client& shop = cluster.connect("n1");
  for (const std::string& body : numbered("new", 10)) {
    const Ticket order = shop.publish(orders, body);
    cluster.run_for(50ms);
    CHECK(cluster.confirmed(order));
  }
  CHECK(cluster.in_sync(orders) == Names{"n1"});
  cluster["n2"].release(Part::Disk);
  cluster.run_until_in_sync(orders, {"n1", "n2"});
}

TEST_CASE("rule 5: a joiner that is promoted the moment it is added has every confirmed message") {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    CAPTURE(seed);
    SimulatedCluster cluster({.seed = seed});
    const QueueId orders = cluster.declare_queue("orders");
    cluster.publish(orders, numbered("old", 50));
    Client& shop = cluster.connect("n1");
    const Bodies stream = numbered("new", 300);
    for (std::size_t i = 0; i < stream.size(); ++i) {
      cluster.time().after(i * 200us, [&, i] { shop.publish(orders, stream[i]); });
    }

    cluster.set_policy("orders", R"({"ha-mode": "exactly", "ha-params": 2})");
    cluster.run_until([&] { return cluster.in_sync(orders).size() == 2; }, "the joiner");
    cluster["n1"].cut_power();

    CHECK(cluster.drain(orders).bodies().size() >= 50);
  }
}

TEST_CASE("rule 5: the master waits for a proposed joiner until the version moves, even if the joiner dies") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_queue("orders");
  cluster.publish(orders, {"old"});
  cluster["n2"].hold(Part::Disk);
  cluster.set_policy("orders", R"({"ha-mode": "nodes", "ha-params": ["n1", "n2"]})");
  cluster.run_until([&] { return mirror_report(cluster, orders, "n2").connected; }, "the joiner to connect");

  cluster["n1"].hold(Part::Catalog);  // Its proposal is stuck there, and may yet succeed.
  cluster["n2"].release(Part::Disk);
  cluster.run_for(100ms);
  cluster["n2"].kill();
  const Ticket order = cluster.connect("n1").publish(orders, "new");
  cluster.run_for(300ms);
  CHECK_FALSE(cluster.answered(order));

  cluster["n1"].release(Part::Catalog);
  cluster.run_until_confirmed(order);
  CHECK(cluster.in_sync(orders) == Names{"n1"});
}

TEST_CASE("rule 5: at the floor, a refilled replica takes the place of its node's old one") {
  SimulatedCluster cluster;
  cluster.set_policy("orders", R"({"ha-mode": "all", "ha-min-in-sync": 3})");
  const QueueId orders = cluster.declare_queue("orders", {.durable = false});
  cluster.publish(orders, {"before"});

  cluster["n3"].kill();
  cluster["n3"].start();
  cluster.publish(orders, {"after"});

  cluster.run_until_in_sync(orders, {"n1", "n2", "n3"});
  CHECK(cluster.placement(orders).in_sync.size() == 3);
  cluster.move_master(orders, "n3");
  CHECK(cluster.drain(orders).bodies() == Bodies{"before", "after"});
}

}  // namespace warren::test
