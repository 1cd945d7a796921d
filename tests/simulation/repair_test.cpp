// Rule 10, how copies make up for each other, and rule 11, when one may be given up.
#include <array>
#include <cerrno>
#include <map>
#include <optional>

#include "tests/simulation/copies.hpp"
#include "tests/simulation/features.hpp"

namespace warren::test {
namespace {

void run_until_whole(SimulatedCluster& cluster, QueueId queue) {
  const auto whole = [&] {
    return cluster.placement(queue).unchecked.empty() && cluster.in_sync(queue) == cluster.holders(queue);
  };
  cluster.run_until_master_of(queue);
  cluster.run_until(whole, "every copy to be checked and in sync");
}

}  // namespace

TEST_CASE("rule 10: damage that is found after a promotion waits for the absent copy, even one that is behind") {
  SimulatedCluster cluster;
  const QueueId orders = declare_two_copies(cluster);
  Bodies all = long_backlog();
  cluster.publish(orders, all);
  cut_all_power(cluster);
  start_nodes(cluster, {"n1", "n3"});
  SUBCASE("it is eligible") {}
  SUBCASE("it is behind") {
    cluster.publish(orders, {"late"});
    all.emplace_back("late");
  }
  cluster.run_until_master_of(orders).corrupt("order 20.");
  cluster.run_until_in_sync(orders, {});
  check_waits(cluster, orders);

  cluster["n2"].start();
  CHECK(cluster.drain(orders).bodies() == all);
  CHECK_FALSE(cluster.ledger().loss_reported(orders));
}

TEST_CASE("rule 10: copies that are all damaged lose only what none of them can read") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders");
  Bodies expected = long_backlog();
  cluster.publish(orders, expected);
  cut_all_power(cluster);
  const auto corrupt = [&](std::string_view node, std::string_view text) {
    cluster.damage(cluster[node], [&] { cluster[node].corrupt(text); });
  };
  corrupt("n1", "order 10.");
  corrupt("n2", "order 20.");
  corrupt("n3", "order 30.");
  std::optional<bool> reports_loss;  // Unset where that depends on whose copy is repaired.
  SUBCASE("in their segments") { reports_loss = false; }
  SUBCASE("in their journals too") {
    remove_journal(cluster["n1"]);
    corrupt("n2", "order 280.");
    corrupt("n3", "order 281.");
  }
  SUBCASE("one message on every disk") {
    for (const char* node : {"n1", "n2", "n3"}) corrupt(node, "order 40.");
    expected.erase(expected.begin() + 39);
    reports_loss = true;
  }
  start_nodes(cluster, {"n1", "n2", "n3"});
  run_until_whole(cluster, orders);

  CHECK(cluster.drain(orders).bodies() == expected);
  if (reports_loss) CHECK(has_event(cluster, "promoted_with_loss") == *reports_loss);
}

TEST_CASE("rule 10: an only copy goes on with what it can read") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_queue("orders");
  cluster.publish(orders, long_backlog());
  cluster.damage(cluster["n1"], [&] { cluster["n1"].corrupt("order 20."); });

  CHECK(cluster.drain(orders).bodies().size() == long_backlog().size() - 1);
  CHECK(has_event(cluster, "promoted_with_loss"));
}

TEST_CASE("rule 10: a damaged copy goes on without an absent one if the policy says so, and asks it later") {
  SimulatedCluster cluster;
  const QueueId orders = declare_two_copies(cluster, R"(, "ha-promote-on-failure": "always")");
  cluster.publish(orders, long_backlog());
  cluster["n2"].kill();
  cluster.publish(orders, {"late"});
  cluster["n1"].corrupt("order 20.");
  cluster.run_until([&] { return has_event(cluster, "promoted_with_loss"); }, "the promotion");
  cluster.publish(orders, {"later"});

  cluster["n2"].start();
  run_until_whole(cluster, orders);
  CHECK(cluster.drain(orders).bodies().size() == long_backlog().size() + 2);
}

TEST_CASE("rule 10: damage in the master's last write is not taken for a write that never finished") {
  SimulatedCluster cluster;
  const QueueId orders = declare_two_copies(cluster);
  cluster.publish(orders, {"first"});
  cluster.publish(orders, {"the very last"});
  cut_all_power(cluster);
  cluster["n1"].corrupt("the very last");

  SUBCASE("the mirror starts too") { start_nodes(cluster, {"n1", "n2", "n3"}); }
  SUBCASE("the mirror starts later") {
    start_nodes(cluster, {"n1", "n3"});
    cluster.run_until_master_of(orders);
    cluster["n2"].start();
  }
  run_until_whole(cluster, orders);
  CHECK(cluster.drain(orders).bodies() == Bodies{"first", "the very last"});
}

TEST_CASE("rule 10: a replica whose files are put back to an older copy erases nothing") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders");
  const Bodies all = numbered("order", 25);
  std::string reverted = "n1";
  SUBCASE("the master") {}
  SUBCASE("a mirror that is promoted") { reverted = "n2"; }
  cluster.publish(orders, {all.begin(), all.begin() + 5});
  const VirtualDisk snapshot = cluster[reverted].disk().copy();
  cluster.publish(orders, {all.begin() + 5, all.end()});
  cut_all_power(cluster);
  cluster[reverted].revert_messages(snapshot);

  start_nodes(cluster, {reverted, "n3"});
  CHECK(cluster.drain(orders).bodies() == all);
  CHECK_FALSE(cluster.ledger().loss_reported(orders));
}

TEST_CASE("rule 10: a replica whose files go back to before its refill does not pass for complete") {
  SimulatedCluster cluster;
  const QueueId orders = declare_two_copies(cluster);
  const Bodies all{"first", "the one in the middle", "last"};
  for (const std::string& body : all) cluster.publish(orders, {body});
  cut_all_power(cluster);
  cluster["n2"].corrupt(all[1]);
  start_nodes(cluster, {"n2", "n3"});
  check_waits(cluster, orders);
  const VirtualDisk before_refill = cluster["n2"].disk().copy();
  start_nodes(cluster, {"n1"});
  run_until_whole(cluster, orders);

  cut_all_power(cluster);
  cluster["n2"].revert_messages(before_refill);
  start_nodes(cluster, {"n2", "n3"});
  check_waits(cluster, orders);
  start_nodes(cluster, {"n1"});
  CHECK(cluster.drain(orders).bodies() == all);
}

TEST_CASE("rule 10: what a reverted master lacks comes back with the absent mirror, and nothing else does") {
  SimulatedCluster cluster;
  const QueueId orders = declare_two_copies(cluster);
  cluster.publish(orders, {"old"});
  const VirtualDisk snapshot = cluster["n1"].disk().copy();
  cluster.publish(orders, {"only on n2"});
  cut_all_power(cluster);
  cluster["n1"].revert_messages(snapshot);
  start_nodes(cluster, {"n1", "n3"});
  cluster.publish(orders, {"new"});
  Client& worker = cluster.connect("n1");
  worker.consume(orders);
  cluster.run_until([&] { return worker.held_ids() == 2; }, "the deliveries");
  worker.acknowledge_all();
  worker.close();
  cluster.run_for(100ms);

  SUBCASE("at once") {}
  SUBCASE("after another restart") {
    cluster["n1"].kill();
    start_nodes(cluster, {"n1"});
    cluster.run_until_master_of(orders);
  }
  cluster["n2"].start();
  run_until_whole(cluster, orders);
  CHECK(cluster.drain(orders).bodies() == Bodies{"only on n2"});
}

TEST_CASE("rule 10: a restart brings back nothing from a mirror that only missed the acknowledgements") {
  SimulatedCluster cluster;
  const QueueId orders = declare_two_copies(cluster);
  cluster.publish(orders, numbered("order", 20));
  cluster["n2"].kill();
  cluster.drain(orders);
  cluster["n1"].kill();
  SUBCASE("once") {}
  SUBCASE("twice, the second time before the master has checked its copy") {
    cluster["n1"].start();
    cluster.run_until([&] { return cluster.placement(orders).check != cluster::MasterCheck::None; }, "the promotion");
    cluster["n1"].kill();
  }

  start_nodes(cluster, {"n1", "n2"});
  run_until_whole(cluster, orders);
  CHECK(cluster.drain(orders).bodies() == Bodies{});
}

TEST_CASE("rule 10: a restart brings back nothing old from an in-sync node that turns out to have another copy") {
  SimulatedCluster cluster;
  const QueueId orders = declare_two_copies(cluster, R"(, "ha-min-in-sync": 2)");
  for (const char* body : {"first", "the one in the middle", "last"}) cluster.publish(orders, {body});
  cut_all_power(cluster);
  cluster["n2"].corrupt("the one in the middle");
  start_nodes(cluster, {"n2", "n3"});
  const VirtualDisk damaged = cluster["n2"].disk().copy();
  start_nodes(cluster, {"n1"});
  run_until_whole(cluster, orders);
  REQUIRE(cluster.drain(orders).bodies().size() == 3);
  cluster.publish(orders, {"new"});

  cut_all_power(cluster);
  cluster["n2"].revert_messages(damaged);
  start_nodes(cluster, {"n1", "n2"});
  run_until_whole(cluster, orders);
  CHECK(cluster.drain(orders).bodies() == Bodies{"new"});
}

TEST_CASE("rule 10: a master whose disk loses what it fetched in a repair fetches it again") {
  SimulatedCluster cluster;
  const QueueId orders = declare_two_copies(cluster);
  const Bodies bodies = long_backlog();
  cluster.publish(orders, bodies);
  cluster.run_for(1s);
  cut_all_power(cluster);
  const std::map<std::string, std::string> damaged = {{"n1", bodies[3]}, {"n2", bodies[19]}};
  for (const auto& [name, body] : damaged) cluster.damage(cluster[name], [&] { cluster[name].corrupt(body); });

  for (SimulatedNode& node : cluster.nodes()) node.start();
  cluster.run_until([&] { return cluster.placement(orders).check == cluster::MasterCheck::Damaged; }, "the repair");
  cluster.run_until([&] { return cluster.placement(orders).check == cluster::MasterCheck::None; }, "its end");
  SimulatedNode& master = *cluster.find(cluster.placement(orders).master);
  cut_all_power(cluster);
  cluster.damage(master, [&] { master.corrupt(damaged.at(master.name())); });
  for (SimulatedNode& node : cluster.nodes()) node.start();

  CHECK(cluster.drain(orders).bodies() == bodies);
}

TEST_CASE("rule 10: a replica that loses the older messages which it was given back does not pass for complete") {
  SimulatedCluster cluster({.nodes = 5});
  const QueueId orders = cluster.declare_mirrored(
      "orders", R"({"ha-mode": "nodes", "ha-params": ["n1", "n2", "n3"], "ha-min-in-sync": 1})");
  cluster.publish(orders, {"old"});
  const std::array snapshots{cluster["n1"].disk().copy(), cluster["n2"].disk().copy()};
  Bodies all = numbered("only on n3", 3, 300'000);  // More than one batch.
  cluster.publish(orders, all);
  cut_all_power(cluster);
  cluster["n1"].revert_messages(snapshots[0]);
  cluster["n2"].revert_messages(snapshots[1]);
  start_nodes(cluster, {"n1", "n2", "n4", "n5"});
  cluster.publish(orders, {"new"});
  cluster.run_until_in_sync(orders, {"n1", "n2"});

  const std::string master = cluster.run_until_master_of(orders).name();
  const std::string mirror = master == "n1" ? "n2" : "n1";
  std::string reverted = master;
  SUBCASE("the master") {}
  SUBCASE("a mirror that was in sync") { reverted = mirror; }
  const VirtualDisk before_repair = cluster[reverted].disk().copy();
  cluster["n3"].start();
  run_until_whole(cluster, orders);

  cut_all_power(cluster);
  cluster[reverted].revert_messages(before_repair);
  start_nodes(cluster, {reverted, "n4", "n5"});
  check_waits(cluster, orders);
  start_nodes(cluster, {"n3"});
  all.insert(all.begin(), "old");
  all.emplace_back("new");
  CHECK(cluster.drain(orders).bodies() == all);
}

TEST_CASE("rule 10: a repair puts no duplicate into a deduplicating queue") {
  SimulatedCluster cluster({.audits_messages = false});
  cluster.set_policy("once", R"({"ha-mode": "nodes", "ha-params": ["n1", "n2"]})");
  const QueueId once = cluster.declare_queue("once", {.arguments = R"({"x-message-deduplication": true})"});
  cluster["n1"].hold(Part::Disk);
  cluster.connect("n1").publish(once, identified("sent twice"));
  cluster.connect("n1").publish(once, identified("sent once"));
  cluster.run_until([&] { return cluster["n2"].disk_holds("sent once"); }, "the mirror's write");
  cut_all_power(cluster);
  start_nodes(cluster, {"n1", "n3"});
  cluster.run_until_confirmed(cluster.connect("n1").publish(once, identified("sent twice")));

  cluster["n2"].start();
  run_until_whole(cluster, once);
  CHECK(cluster.drain(once).bodies() == Bodies{"sent once", "sent twice"});
}

TEST_CASE("rule 1: after a failed sync and a restart, a replica is in sync only with what its disk has") {
  SimulatedCluster cluster;
  const QueueId orders = declare_two_copies(cluster, R"(, "ha-min-in-sync": 2)");
  SimulatedNode& mirror = cluster["n2"];
  SUBCASE("the system drops its cache when asked") {}
  SUBCASE("the system keeps its cache") { mirror.disk().set_keeps_cache(true); }
  cluster.publish(orders, {"first"});
  mirror.disk().fail_syncs(1, EIO);
  const Bodies bodies = numbered("order", 1, 3000);
  const Ticket order = cluster.connect("n1").publish(orders, bodies.front());
  cluster.run_until([&] { return !mirror.disk().syncs_fail(); }, "the sync to fail");
  mirror.kill();
  mirror.start();
  cluster.run_until_confirmed(order);

  CHECK(readable_messages(mirror.disk()).contains({orders, bodies.front()}));
}

TEST_CASE("rule 11: a mirror is given up only after the master has read its own copy") {
  SimulatedCluster cluster;
  const QueueId orders = declare_two_copies(cluster);
  cluster.publish(orders, long_backlog());
  cluster.run_for(5s);  // The scrubber's first pass is over, and the next is some seconds away.
  cluster["n1"].corrupt("order 20.");

  cluster.set_policy("orders", R"({"ha-mode": "nodes", "ha-params": ["n1"]})");
  cluster.run_until([&] { return cluster.holders(orders) == Names{"n1"}; }, "the mirror to go");

  CHECK(cluster.drain(orders).bodies() == long_backlog());
}

TEST_CASE("rule 11: a member is removed only after the copy that would be left has been read") {
  SimulatedCluster cluster;
  const QueueId orders = declare_two_copies(cluster);
  const Bodies bodies = long_backlog();
  cluster.publish(orders, bodies);
  cluster["n1"].corrupt("order 20.");
  const server::Operations operations = cluster["n3"].operations();
  const auto remove = [&] {
    return cluster.await([&](auto done) { operations.remove_member("n2", server::OnLoss::Refuse, done); });
  };

  const Result<> refused = remove();
  REQUIRE_FALSE(refused);
  CHECK(refused.error().message.starts_with("the copy of queue 'orders' in vhost '/' on n1 is damaged"));
  cluster.run_for(5s);
  cluster.run_until_in_sync(orders, {"n1", "n2"});
  CHECK(remove());
  cluster["n2"].kill();

  CHECK(cluster.drain(orders).bodies() == bodies);
}

TEST_CASE("rule 11: a mirror that is behind is kept until its replacement is filled") {
  SimulatedCluster cluster({.nodes = 5});
  const QueueId orders = declare_two_copies(cluster);
  cluster.publish(orders, long_backlog());
  cluster["n2"].kill();
  cluster.publish(orders, {"late"});
  cluster["n3"].hold(Part::Disk);
  cluster.set_policy("orders", R"({"ha-mode": "nodes", "ha-params": ["n1", "n3"]})");
  cluster.run_for(500ms);
  CHECK(cluster.holders(orders) == Names{"n1", "n2", "n3"});

  cluster["n3"].release(Part::Disk);
  cluster.run_until([&] { return cluster.holders(orders) == Names{"n1", "n3"}; }, "the old mirror to go");
}

TEST_CASE("rule 11: what a promotion with loss passed over is set aside, with an event") {
  SimulatedCluster cluster;
  const QueueId orders = declare_two_copies(cluster);
  cluster.publish(orders, {"early"});
  cluster["n2"].kill();
  cluster.publish(orders, {"late"});
  cluster["n1"].kill();
  start_nodes(cluster, {"n2"});
  REQUIRE(force_promotion(cluster, orders));
  cluster.run_until_master_of(orders);

  Bodies expected{"late"};
  SUBCASE("the node is still a mirror") {}
  SUBCASE("the node holds the queue no longer") {
    cluster.set_policy("orders", R"({"ha-mode": "nodes", "ha-params": ["n2"]})");
    cluster.run_until([&] { return cluster.holders(orders) == Names{"n2"}; }, "the mirror to go");
    expected = {"early", "late"};
  }
  cluster["n1"].start();
  cluster.run_until([&] { return has_event(cluster, "set_aside"); }, "the event");
  cluster.run_until_in_sync(orders, cluster.holders(orders));

  CHECK(set_aside_bodies(cluster["n1"].disk()) == expected);
  CHECK(cluster.drain(orders).bodies() == Bodies{"early"});
}

TEST_CASE("rule 11: a forced promotion keeps what the other running mirrors have") {
  SimulatedCluster cluster({.nodes = 5});
  const QueueId orders = cluster.declare_mirrored(
      "orders",
      R"({"ha-mode": "nodes", "ha-params": ["n1", "n2", "n3"], "ha-min-in-sync": 1, "ha-sync-mode": "manual"})");
  cluster.publish(orders, {"first"});
  cluster["n2"].kill();
  cluster.publish(orders, {"second"});
  cluster["n3"].kill();
  cluster.publish(orders, {"third"});
  cluster["n1"].kill();
  start_nodes(cluster, {"n2", "n3"});

  const server::Operations operations = cluster["n4"].operations();
  REQUIRE(cluster.await([&](auto done) { operations.force_promotion(orders, "n2", server::OnLoss::Accept, done); }));
  CHECK(cluster.drain(orders).bodies() == Bodies{"first", "second"});
}

TEST_CASE("rule 3: a mirror is not filled while its node's disk alarm is raised") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_queue("orders");
  cluster.publish(orders, long_backlog());
  VirtualDisk& disk = cluster["n2"].disk();
  disk.create("ballast")->write(0, std::string(900 << 10, 'x'));
  disk.set_capacity(1 << 20);
  cluster.run_until([&] { return has_event(cluster, "raised"); }, "the alarm");

  cluster.set_policy("orders", R"({"ha-mode": "nodes", "ha-params": ["n1", "n2"]})");
  cluster.run_for(5s);
  CHECK_FALSE(cluster["n2"].disk_holds("order 1."));
  CHECK(cluster["n2"].serving());

  disk.remove("ballast");
  cluster.run_until_in_sync(orders, {"n1", "n2"});
}

}  // namespace warren::test
