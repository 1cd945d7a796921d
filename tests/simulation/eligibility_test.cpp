// Rules 6 and 7: a replica that has left the in-sync set may be promoted until something is confirmed without it.
#include "tests/simulation/copies.hpp"

namespace warren::test {

TEST_CASE("rule 7: a mirror without which nothing was confirmed takes over from a master that is lost") {
  SimulatedCluster cluster;
  const QueueId orders = declare_two_copies(cluster);
  cluster.publish(orders, numbered("order", 50));
  cluster["n2"].stop();
  cluster.run_until([&] { return !cluster["n2"].running(); }, "the stop");
  cluster.run_until_in_sync(orders, {"n1"});

  cluster["n1"].kill();
  SUBCASE("it stays down") {}
  SUBCASE("it starts without its messages") {
    cluster["n1"].revert_messages(VirtualDisk());
    start_nodes(cluster, {"n1"});
    check_waits(cluster, orders);
  }
  cluster["n2"].start();

  CHECK(cluster.drain(orders).bodies() == numbered("order", 50));
  CHECK_FALSE(cluster.ledger().loss_reported(orders));
}

TEST_CASE("rule 7: a master that is replaced stays eligible while its successor only delivers") {
  SimulatedCluster cluster;
  const QueueId orders = declare_two_copies(cluster);
  cluster.publish(orders, {"lamp", "chair"});
  cluster["n1"].kill();
  Client& worker = cluster.connect(cluster.run_until_master_of(orders));
  worker.consume(orders);
  cluster.run_until([&] { return worker.held_ids() == 2; }, "the deliveries");

  cluster["n2"].cut_power();
  cluster["n1"].start();

  CHECK(cluster.drain(orders).redelivered() == Bodies{"lamp", "chair"});
}

TEST_CASE("rule 6: the first confirm without an eligible replica waits until Raft has ended its eligibility") {
  SimulatedCluster cluster;
  const QueueId orders = declare_two_copies(cluster);
  cluster.publish(orders, {"early"});
  Client& shop = cluster.connect("n1");
  cluster["n2"].kill();
  cluster.run_until_in_sync(orders, {"n1"});
  cluster.run_until_serving();
  REQUIRE(cluster.placement(orders).eligible_on(cluster["n2"].id()));

  cluster["n1"].hold(Part::Catalog);
  const Ticket order = shop.publish(orders, "late");
  cluster.run_for(200ms);
  CHECK_FALSE(cluster.answered(order));

  cluster["n1"].release(Part::Catalog);
  cluster.run_until_confirmed(order);
  CHECK(cluster.placement(orders).eligible.empty());
}

TEST_CASE("rule 6: confirming a message that the new master inherited ends eligibility too") {
  SimulatedCluster cluster;
  const QueueId orders = declare_two_copies(cluster);
  cluster["n1"].hold(Part::Disk);
  const Ticket order = cluster.connect("n3").publish(orders, "only on n2");
  cluster.run_until([&] { return cluster["n2"].disk_holds("only on n2"); }, "the mirror's write");
  cluster["n1"].kill();

  cluster.run_until_confirmed(order);
  CHECK(cluster.placement(orders).eligible.empty());
}

TEST_CASE("rule 6: a purge ends eligibility, so that what it removed cannot return") {
  SimulatedCluster cluster;
  const QueueId orders = declare_two_copies(cluster);
  cluster.connect("n1").publish(orders, "tick", Persistence::Transient);
  cluster.run_for(100ms);
  cluster["n2"].kill();
  cluster.run_until_in_sync(orders, {"n1"});
  cluster.run_until_serving();
  REQUIRE(cluster.placement(orders).eligible.size() == 1);

  Client& client = cluster.connect("n1");
  const auto purged = cluster.await<std::uint64_t>([&](Completion<std::uint64_t> done) {
    client.with_gateway([=](server::Gateway& gateway, server::ClientId id) { gateway.purge(id, orders, done); });
  });

  CHECK(*purged == 1);
  CHECK(cluster.placement(orders).eligible.empty());
}

TEST_CASE("a node that a damaged queue waits for is not removed without accepting the loss") {
  SimulatedCluster cluster;
  const QueueId orders = declare_two_copies(cluster);
  cluster.publish(orders, long_backlog());
  cluster["n2"].kill();
  SUBCASE("it is eligible") { cluster.run_until_in_sync(orders, {"n1"}); }
  SUBCASE("it is behind") { cluster.publish(orders, {"late"}); }
  cluster["n1"].corrupt("order 20.");
  cluster.run_until_in_sync(orders, {});

  const server::Operations operations = cluster.any_serving().operations();
  const Result<> removed =
      cluster.await([&](auto done) { operations.remove_member("n2", server::OnLoss::Refuse, done); });
  REQUIRE_FALSE(removed);
  CHECK(removed.error().code == ErrorCode::PreconditionFailed);
}

TEST_CASE("rule 7: a master that restarts with a damaged copy does not displace an absent in-sync mirror") {
  ClusterOptions options;
  SUBCASE("at level 2") {}
  SUBCASE("at level 1") { options.level = level_1; }
  SimulatedCluster cluster(options);
  const QueueId orders = declare_two_copies(cluster);
  cluster.publish(orders, numbered("order", 100));
  cut_all_power(cluster);
  remove_journal(cluster["n1"]);

  start_nodes(cluster, {"n1", "n3"});
  check_waits(cluster, orders);
  cluster["n2"].start();

  CHECK(cluster.drain(orders).bodies() == numbered("order", 100));
  CHECK_FALSE(cluster.ledger().loss_reported(orders));
}

}  // namespace warren::test
