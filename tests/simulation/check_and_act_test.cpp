// What a queue has checked still holds when it acts: conditional deletes, and repeats that are confirmed and dropped.
#include "tests/simulation/features.hpp"

namespace warren::test {
namespace {

using DeleteAnswer = std::shared_ptr<std::optional<Result<std::uint64_t>>>;

DeleteAnswer start_delete(Client& client, QueueId queue, server::DeleteConditions conditions) {
  auto answer = std::make_shared<DeleteAnswer::element_type>();
  client.with_gateway([=](server::Gateway& gateway, server::ClientId id) {
    gateway.remove(id, queue, conditions, [answer](Result<std::uint64_t> result) { *answer = std::move(result); });
  });
  return answer;
}

bool succeeds(SimulatedCluster& cluster, const DeleteAnswer& answer) {
  cluster.run_until([&] { return answer->has_value(); }, "the answer to the delete");
  return static_cast<bool>(**answer);
}

}  // namespace

TEST_CASE("a publish that races a delete with if-empty is never both confirmed and deleted") {
  int deletions = 0;
  int confirms = 0;
  SimulatedCluster cluster({.loops = 2, .audits_messages = false});
  for (Duration head_start = -2ms; head_start <= 6ms; head_start += 250us) {
    const QueueId orders = cluster.declare_queue(fmt::format("orders {}", head_start.count()));
    Ticket order;
    DeleteAnswer answer;
    cluster.time().after(2ms, [&] { answer = start_delete(cluster.connect("n2"), orders, {.if_empty = true}); });
    cluster.time().after(2ms + head_start, [&] { order = cluster.connect("n3").publish(orders, "two lamps"); });
    cluster.run_for(10ms);
    cluster.run_until([&] { return cluster.answered(order); }, "the answer to the publish");

    CHECK(succeeds(cluster, answer) != cluster.confirmed(order));
    ++(cluster.confirmed(order) ? confirms : deletions);
  }
  CHECK(deletions > 0);
  CHECK(confirms > 0);
}

TEST_CASE("a publish that races a plain delete is confirmed") {
  SimulatedCluster cluster({.audits_messages = false});
  const QueueId orders = cluster.declare_queue("orders");
  cluster["n1"].hold(Part::Queues);
  const Ticket order = cluster.connect("n3").publish(orders, "two lamps");
  REQUIRE(cluster.submit(server::DeleteQueue{orders}, cluster["n2"]));
  cluster.run_until_confirmed(order);
}

TEST_CASE("a conditional delete that comes late does not take a queue that has since been used") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_queue("orders");
  server::DeleteConditions conditions;
  SUBCASE("if-empty") { conditions.if_empty = true; }
  SUBCASE("if-unused") { conditions.if_unused = true; }

  // The master's answer waits at n2 for longer than the master pauses.
  cluster["n1"].hold(Part::Queues);
  Client& administrator = cluster.connect("n2");
  const DeleteAnswer answer = start_delete(administrator, orders, conditions);
  cluster.run_for(10ms);
  cluster["n2"].hold(Part::Catalog);
  cluster["n1"].release(Part::Queues);
  cluster.run_for(100ms);

  Client& worker = cluster.connect("n3");
  worker.consume(orders, 0);
  const Ticket order = cluster.connect("n3").publish(orders, "two lamps");
  cluster.run_until([&] { return worker.consuming() && cluster.confirmed(order); }, "the queue to go on");
  cluster["n2"].release(Part::Catalog);

  CHECK_FALSE(succeeds(cluster, answer));
  cluster.run_for(2s);
  CHECK_FALSE(cluster.ledger().is_deleted(orders));
}

TEST_CASE("a queue whose consumer's node is frozen is not deleted as unused") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_queue("orders");
  Client& worker = cluster.connect("n2");
  worker.consume(orders);
  cluster.run_until([&] { return worker.consuming(); }, "the consumer");
  cluster["n2"].hold(Part::Everything);
  cluster.run_for(4s);

  const DeleteAnswer answer = start_delete(cluster.connect("n3"), orders, {.if_unused = true});
  REQUIRE_FALSE(succeeds(cluster, answer));
  CHECK((*answer)->error().message == "queue 'orders' in vhost '/' in use");
}

TEST_CASE("a dead letter whose target is deleted as empty is routed again") {
  SimulatedCluster cluster({.audits_messages = false});
  SimulatedNode& n1 = cluster["n1"];
  const QueueId target = cluster.declare_queue("target", {.node = "n2"});
  const QueueId spare = cluster.declare_queue("spare");
  REQUIRE(cluster.submit(server::DeclareExchange{.vhost = "/",
                                                 .name = "dead",
                                                 .type = "fanout",
                                                 .durable = true,
                                                 .arguments = table_of(R"({"alternate-exchange": "amq.fanout"})")},
                         n1));
  REQUIRE(cluster.submit(server::Bind{"/", {.source = "dead", .destination = "target"}}, n1));
  REQUIRE(cluster.submit(server::Bind{"/", {.source = "amq.fanout", .destination = "spare"}}, n1));
  const QueueId dying =
      cluster.declare_queue("dying", {.arguments = R"({"x-message-ttl": 0, "x-dead-letter-exchange": "dead"})"});

  cluster["n2"].hold(Part::Queues);
  cluster.publish(dying, {"two lamps"});
  REQUIRE(cluster.submit(server::DeleteQueue{.queue = target, .if_epoch = cluster.placement(target).epoch}, n1));
  cluster.run_for(100ms);

  CHECK(cluster.drain(spare).bodies() == Bodies{"two lamps"});
}

TEST_CASE("a persistent repeat of a transient message is confirmed only with a copy on disk") {
  SimulatedCluster cluster({.audits_messages = false});
  const auto deduplicate = [&] {
    cluster.set_policy("orders", R"({"ha-mode": "all", "message-deduplication": true})");
  };
  const QueueId orders = cluster.declare_mirrored("orders");
  server::Publication transient = identified("two lamps");
  transient.persistent = false;
  Client& shop = cluster.connect("n2");

  std::size_t copies = 1;
  SUBCASE("in a queue that deduplicates") {
    deduplicate();
    cluster.run_until_confirmed(shop.publish(orders, transient));
  }
  SUBCASE("when the first came before the queue did so") {
    cluster.run_until_confirmed(shop.publish(orders, transient));
    deduplicate();
    cluster.move_master(orders, "n3");
    copies = 2;
  }
  cluster.run_until_confirmed(shop.publish(orders, identified("two lamps")));
  for (SimulatedNode& node : cluster.nodes()) node.cut_power();
  for (SimulatedNode& node : cluster.nodes()) node.start();

  CHECK(cluster.drain(orders).bodies() == Bodies(copies, "two lamps"));
}

}  // namespace warren::test
