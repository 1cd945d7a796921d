// Work that reaches more queues or messages than an event loop takes on at once. In the simulation that is eight
// queues.
#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "server/message/properties.hpp"
#include "server/message/submission.hpp"
#include "tests/simulation/harness/simulated_cluster.hpp"

namespace warren::test {
namespace {

struct Crowd {
  static constexpr std::size_t size = 60;

  Crowd() {
    cluster.set_policy(".", R"({"ha-mode": "all"})");
    for (std::size_t i = 0; i < size; ++i)
      queues.push_back(cluster.declare_queue("q" + std::to_string(i), {.node = "n3"}));
    for (const QueueId queue : queues) cluster.run_until_in_sync(queue, {"n1", "n2", "n3"});
  }

  SimulatedCluster cluster{{.store = {}}};
  std::vector<QueueId> queues;
};

TEST_CASE_FIXTURE(Crowd, "another client's publish overtakes those to a crowd of queues, which keep their order") {
  const QueueId orders = cluster.declare_queue("orders", {.node = "n3"});
  cluster.publish(orders, {"first order"});
  Client& broadcaster = cluster.connect("n1");
  Client& shop = cluster.connect("n1");
  for (const char* body : {"one ", "two "}) {
    for (const QueueId queue : queues) broadcaster.publish(queue, body + std::to_string(queue.value()));
  }

  cluster.run_until_confirmed(shop.publish(orders, "order"));
  CHECK(broadcaster.unanswered() > size);

  broadcaster.publish(queues.back(), "three");
  SUBCASE("undisturbed") {}
  SUBCASE("when their master's node is killed") { cluster["n3"].kill(); }
  SUBCASE("when one that is still to be sent its messages is deleted") {
    const QueueId deleted = queues[size - 2];
    std::erase(queues, deleted);
    REQUIRE(cluster.submit(server::DeleteQueue{deleted}, cluster["n1"]));
  }
  cluster.run_until([&] { return broadcaster.unanswered() == 0; }, "the confirms");
  for (const QueueId queue : queues) {
    Bodies expected{"one " + std::to_string(queue.value()), "two " + std::to_string(queue.value())};
    if (queue == queues.back()) expected.emplace_back("three");
    CHECK(cluster.drain(queue).bodies() == expected);
  }
}

TEST_CASE_FIXTURE(Crowd,
                  "a channel that consumes a crowd of queues rides through a failover, and requeues at its end") {
  Client& consumer = cluster.connect("n1");
  for (const QueueId queue : queues) {
    cluster.publish(queue, numbered(std::to_string(queue.value()), 2));
    consumer.consume(queue, 1);
  }
  cluster.run_until([&] { return consumer.received().size() == size; }, "the deliveries");

  cluster["n3"].kill();
  for (const QueueId queue : queues) cluster.run_until_in_sync(queue, {"n1", "n2"});
  cluster.run_for(2s);
  CHECK(consumer.received().size() == size);
  consumer.close();

  for (const QueueId queue : queues) CHECK(cluster.drain(queue).bodies() == numbered(std::to_string(queue.value()), 2));
}

TEST_CASE("what a closing channel held of a crowd of queues goes to the standby consumer in order") {
  SimulatedCluster cluster({.nodes = 1, .store = {}});
  Client& active = cluster.connect("n1");
  Client& standby = cluster.connect("n1");
  std::vector<QueueId> queues;
  for (int i = 0; i < 20; ++i) {
    const QueueId queue = queues.emplace_back(
        cluster.declare_queue(std::to_string(i), {.arguments = R"({"x-single-active-consumer": true})"}));
    cluster.publish(queue, numbered(std::to_string(i), 3));
    active.consume(queue, 1);
    cluster.run_until([&] { return active.received().size() == queues.size(); }, "a delivery");
    standby.consume(queue);
  }
  cluster.run_for(100ms);
  cluster.publish(queues.front(), {"0 4"});  // Its link is now the one that was used last.

  active.close();

  cluster.run_until([&] { return standby.received().size() == 3 * queues.size() + 1; }, "every message");
  std::map<QueueId, Bodies> bodies;
  for (const Received& each : standby.received()) bodies[each.queue].push_back(each.body);
  for (const auto& [queue, of_queue] : bodies) CHECK(std::ranges::is_sorted(of_queue));
}

TEST_CASE_FIXTURE(Crowd, "a new master waits for a link whose turn to reopen is slow to come") {
  Client& holder = cluster.connect("n1");
  for (const QueueId queue : queues) {
    cluster.publish(queue, {std::to_string(queue.value())});
    holder.consume(queue, 1);
  }
  cluster.run_until([&] { return holder.received().size() == size; }, "the deliveries");
  Client& rival = cluster.connect("n2");
  rival.consume(queues.back(), 1);

  // Only the last queue can commit without n3. So each of the others keeps the next link waiting as long as it may.
  REQUIRE(cluster.submit(server::PutPolicy{.vhost = "/",
                                           .name = "strict",
                                           .pattern = fmt::format("^(?!q{}$)", size - 1),
                                           .priority = 9,
                                           .definition = table_of(R"({"ha-mode": "all", "ha-min-in-sync": 3})")},
                         cluster["n1"]));
  cluster["n3"].kill();
  for (const QueueId queue : std::span(queues).first(size - 1))
    holder.publish(queue, "late " + std::to_string(queue.value()));

  cluster.run_for(10s);
  CHECK(rival.received().empty());
  cluster.publish(queues.back(), {"next"});
  cluster.run_until([&] { return rival.bodies() == Bodies{"next"}; }, "the next message");
}

TEST_CASE_FIXTURE(Crowd, "a stopping node hands a crowd of queues over some at a time, and redelivers nothing") {
  Client& consumer = cluster.connect("n1");
  for (const QueueId queue : queues) {
    cluster.publish(queue, {std::to_string(queue.value())});
    consumer.consume(queue);
  }
  cluster.run_until([&] { return consumer.received().size() == size; }, "the deliveries");
  const auto moved = [&, stopping = cluster["n3"].id()] {
    return std::ranges::count_if(queues, [&](QueueId queue) { return cluster.placement(queue).master != stopping; });
  };

  cluster["n3"].stop();

  cluster.run_until([&] { return moved() > 0; }, "the first handovers");
  CHECK(moved() < size);
  cluster.run_until([&] { return moved() == size; }, "the others");
  for (const QueueId queue : queues) cluster.publish(queue, {"later " + std::to_string(queue.value())});
  cluster.run_until([&] { return consumer.received().size() == 2 * size; }, "the later deliveries");
  CHECK(consumer.redelivered().empty());
}

TEST_CASE("a message finds the one channel with room among hundreds of consumers whose shared prefetch is used up") {
  SimulatedCluster cluster({.nodes = 1, .audits_messages = false, .store = {}});
  const QueueId orders = cluster.declare_queue("orders");
  const auto share_prefetch = [&](std::size_t consumers) -> Client& {
    Client& client = cluster.connect("n1");
    client.with_channel([](server::session::Channel& channel) {
      channel.subscriber().set_shared_prefetch(1);
      return Result<>();
    });
    for (; consumers > 0; --consumers) client.consume(orders);
    return client;
  };
  const Client& full = share_prefetch(500);
  cluster.publish(orders, {"held"});
  cluster.run_until([&] { return full.held_ids() == 1; }, "a full window");
  Client& free = share_prefetch(2);
  cluster.run_until([&] { return cluster["n1"].report(orders)->consumers == 502; }, "the consumers");

  cluster.publish(orders, {"next"});

  cluster.run_until([&] { return free.held_ids() == 1; }, "the delivery");
  CHECK(full.bodies() == Bodies{"held"});
}

TEST_CASE_FIXTURE(Crowd, "a crowd of consumers takes turns at a shared prefetch, and keeps within it") {
  constexpr std::uint16_t prefetch = 7;
  Client& worker = cluster.connect("n1");
  worker.with_channel([](server::session::Channel& channel) {
    channel.subscriber().set_shared_prefetch(prefetch);
    return Result<>();
  });
  for (const QueueId queue : queues) worker.consume(queue);
  cluster.run_for(100ms);
  for (const QueueId queue : queues) cluster.publish(queue, numbered(std::to_string(queue.value()), 3));

  while (worker.received().size() < 3 * size) {
    cluster.run_until([&] { return worker.held_ids() >= prefetch || worker.received().size() == 3 * size; },
                      "a full window");
    cluster.run_for(20ms);
    REQUIRE(worker.held_ids() <= prefetch);
    worker.acknowledge_all();
    cluster.run_for(1ms);
  }
  std::set<QueueId> served;
  for (const Received& each : std::span(worker.received()).first(size + prefetch)) served.insert(each.queue);
  CHECK(served.size() == size);
}

TEST_CASE("a long backlog in memory that is suddenly over a limit goes in several turns") {
  constexpr std::size_t count = 40'000;
  SimulatedCluster cluster({.nodes = 1, .audits_messages = false, .store = {}});
  const QueueId queue = cluster.declare_queue("q", {.durable = false});
  const auto ready = [&] { return cluster["n1"].report(queue).value_or(server::QueueReport{}).ready; };
  cluster.connect("n1").with_gateway([&](server::Gateway& gateway, server::ClientId) {
    for (const std::string& body : numbered("old", count))
      gateway.publish({}, queue, server::make_submission("", "", server::Properties().encode(), body)->publication, 0);
  });
  cluster.run_until([&] { return ready() == count; }, "the backlog");
  cluster.run_for(1min);

  server::PutPolicy limit{.vhost = "/", .name = "limit", .pattern = "q"};
  SUBCASE("of length") { limit.definition = table_of(R"({"max-length": 1})"); }
  SUBCASE("of age") { limit.definition = table_of(R"({"message-ttl": 30000})"); }
  cluster["n1"].metadata().submit(limit, {}, cluster["n1"].management(), [](const auto&) {});
  cluster.run_until([&] { return ready() < count; }, "the first turn");
  CHECK(ready() > 1);

  cluster.publish(queue, {"new"});
  CHECK(cluster.drain(queue).bodies() == Bodies{"new"});
}

}  // namespace
}  // namespace warren::test
