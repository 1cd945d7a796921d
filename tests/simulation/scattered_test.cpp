// Backlogs with holes, and backlogs that are consumed out of order.
#include "tests/simulation/features.hpp"

namespace warren::test {
namespace {

// Publishes `count` messages whose priorities take turns.
void publish_in_turns(SimulatedCluster& cluster, QueueId queue, std::size_t count, std::size_t priorities) {
  Client& client = cluster.connect("n1");
  std::size_t number = 0;
  for (const std::string& body : numbered("order", count, 256)) {
    server::Properties properties{.delivery_mode = 2};
    properties.priority = static_cast<std::uint8_t>(number++ % priorities);
    const Ticket ticket =
        client.publish(queue, server::make_submission("", "", properties.encode_with({}), body)->publication);
    if (number % 500 == 0 || number == count) cluster.run_until_confirmed(ticket);
  }
}

QueueId declare_with_priorities(SimulatedCluster& cluster) {
  cluster.set_policy("orders", R"({"ha-mode": "all"})");
  return cluster.declare_queue("orders", {.arguments = R"({"x-max-priority": 250})"});
}

// Settles `count` deliveries as they come, and requeues one in `requeue_one_in` of them, if that is not zero.
void work_through(SimulatedCluster& cluster, QueueId queue, std::size_t count, std::size_t requeue_one_in = 0) {
  Client& worker = cluster.connect("n1");
  worker.consume(queue, 50);
  for (std::size_t done = 0; done < count;) {
    cluster.run_until([&] { return worker.received().size() > done; }, "a delivery");
    for (const std::size_t end = std::min(count, worker.received().size()); done < end; ++done) {
      const bool requeues = requeue_one_in > 0 && done % requeue_one_in == 0;
      worker.settle(requeues ? server::Disposition::Requeue : server::Disposition::Acknowledge, 1);
    }
  }
  worker.close();
  cluster.run_for(100ms);
}

std::uint64_t purge_all(SimulatedCluster& cluster, QueueId queue) {
  Client& client = cluster.connect("n1");
  return *cluster.await<std::uint64_t>([&](Completion<std::uint64_t> done) {
    client.with_gateway([=](server::Gateway& gateway, server::ClientId id) { gateway.purge(id, queue, done); });
  });
}

// Extents of the usual size, and a cache that holds next to nothing.
ClusterOptions with_large_extents() {
  return {.audits_messages = false, .store = {.cache_bytes = 64 << 10, .journal_bytes = 16 << 20}};
}

std::uint64_t bytes_read_during(SimulatedCluster& cluster, const Task& work) {
  const auto total = [&] {
    std::uint64_t bytes = 0;
    for (SimulatedNode& node : cluster.nodes()) bytes += node.disk().read_bytes();
    return bytes;
  };
  const std::uint64_t before = total();
  work();
  return total() - before;
}

}  // namespace

TEST_CASE("a backlog with holes outlives a rejoin and a failover, and its purge a power cut") {
  FeatureLevel level = highest_level;
  SUBCASE("as a bitmap") {}
  SUBCASE("in pieces, at level 1") { level = level_1; }
  SimulatedCluster cluster({.audits_messages = false, .level = level});
  const QueueId orders = declare_with_priorities(cluster);
  publish_in_turns(cluster, orders, 200, 2);
  work_through(cluster, orders, 50);
  cluster["n3"].kill();
  work_through(cluster, orders, 50);
  cluster.run_until_in_sync(orders, {"n1", "n2"});

  cluster["n3"].start();
  cluster.run_until_in_sync(orders, {"n1", "n2", "n3"});
  cluster.move_master(orders, "n3");
  cluster.run_for(100ms);  // It takes 50 ms to count the sizes of the uncached messages that it has just dropped.
  CHECK(cluster.run_until_master_of(orders).report(orders)->ready_bytes == 100 * 256);
  CHECK(purge_all(cluster, orders) == 100);

  for (SimulatedNode& node : cluster.nodes()) node.cut_power();
  cluster["n1"].start();
  cluster["n2"].start();
  CHECK(cluster.drain(orders).bodies() == Bodies{});
}

TEST_CASE("a purge sends the mirrors no more for holes than for none") {
  SimulatedCluster cluster(with_large_extents());
  const QueueId orders = declare_with_priorities(cluster);
  publish_in_turns(cluster, orders, 4000, 2);
  work_through(cluster, orders, 2000);
  const std::uint64_t before = cluster.network().bytes_sent("n1", "n2");

  CHECK(purge_all(cluster, orders) == 2000);

  CHECK(cluster.network().bytes_sent("n1", "n2") - before < 700);
}

TEST_CASE("a purge of a backlog with holes spares, on the mirrors too, what a consumer holds among it") {
  SimulatedCluster cluster({.audits_messages = false});
  const QueueId orders = declare_with_priorities(cluster);
  publish_in_turns(cluster, orders, 200, 2);
  work_through(cluster, orders, 50);
  Client& worker = cluster.connect("n1");
  worker.consume(orders, 10);
  cluster.run_until([&] { return worker.received().size() == 10; }, "the deliveries");

  CHECK(purge_all(cluster, orders) == 140);

  cluster["n1"].kill();
  CHECK(cluster.drain(orders).bodies() == worker.bodies());
}

TEST_CASE("at level 1 a mirror with more holes than a frame can list waits for the upgrade") {
  ClusterOptions options{.audits_messages = false, .level = level_1};
  options.store.id_lists.ranges_per_frame = 10;
  SimulatedCluster cluster(options);
  const QueueId orders = declare_with_priorities(cluster);
  publish_in_turns(cluster, orders, 40, 2);
  work_through(cluster, orders, 20);

  cluster["n3"].kill();
  cluster["n3"].start();
  cluster.publish(orders, {"meanwhile"});
  cluster.run_for(5s);
  CHECK(cluster.in_sync(orders) == Names{"n1", "n2"});

  for (SimulatedNode& node : cluster.nodes()) {
    node.install({.version = "later"});
    node.kill();
    node.start();
    cluster.run_until_serving();
  }
  cluster.run_until_in_sync(orders, {"n1", "n2", "n3"});
  CHECK(cluster.drain(orders).bodies().size() == 21);
}

TEST_CASE("consuming out of order reads less than five times as much as consuming in order") {
  const auto cost_of = [](std::size_t priorities, std::size_t requeue_one_in) {
    SimulatedCluster cluster(with_large_extents());
    const QueueId orders = declare_with_priorities(cluster);
    publish_in_turns(cluster, orders, 5000, priorities);
    return bytes_read_during(cluster, [&] { work_through(cluster, orders, 4000, requeue_one_in); });
  };
  const std::uint64_t in_order = cost_of(1, 0);

  CHECK(cost_of(250, 0) < 5 * in_order);
  CHECK(cost_of(10, 0) < 5 * in_order);
  CHECK(cost_of(1, 10) < 5 * in_order);
}

TEST_CASE("a mirror that was told the sizes of scattered messages has the right total when it leads") {
  SimulatedCluster cluster(with_large_extents());
  const QueueId orders = declare_with_priorities(cluster);
  publish_in_turns(cluster, orders, 2000, 20);
  work_through(cluster, orders, 500);

  cluster.move_master(orders, "n2");

  CHECK(cluster.run_until_master_of(orders).report(orders)->ready_bytes == 1500 * 256);
}

TEST_CASE("delays that differ read less than five times as much as equal ones, and come in their order") {
  const auto cost_of = [](std::uint64_t different_delays) {
    constexpr std::size_t count = 3000;
    SimulatedCluster cluster(with_large_extents());
    const QueueId due = cluster.declare_queue("due");
    const QueueId pending = declare_delayed_exchange(cluster, "later", "due");
    Client& client = cluster.connect("n1");
    client.consume(due);
    Random random(1);
    std::map<std::string, Milliseconds> delays;
    for (const std::string& body : numbered("reminder", count, 256)) {
      client.publish(pending, delayed_by(delays[body] = 5s + Milliseconds(random.below(different_delays) * 100), body));
    }
    cluster.run_for(4s);

    const std::uint64_t bytes = bytes_read_during(
        cluster, [&] { cluster.run_until([&] { return client.received().size() == count; }, "every reminder"); });
    CHECK(std::ranges::is_sorted(client.bodies(), {}, [&](const std::string& body) { return delays.at(body); }));
    return bytes;
  };

  CHECK(cost_of(30) < 5 * cost_of(1));
}

}  // namespace warren::test
