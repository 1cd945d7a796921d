// Channels that settle or leave more than an event loop takes on at once. In the simulation that is 64 deliveries, or
// four consumers.
#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "tests/simulation/harness/simulated_cluster.hpp"

namespace warren::test {
namespace {

using server::Disposition;
using server::session::Channel;

// A worker on n2 holds the first 500 messages of a queue that counts deliveries, and has room for no more.
struct Hoard {
  static constexpr std::size_t held = 500;

  explicit Hoard(std::size_t published = 600, std::int64_t prefetch = held) : bodies(numbered("order", published)) {
    cluster.set_policy("orders", R"({"ha-mode": "all", "delivery-limit": 5})");
    orders = cluster.declare_queue("orders", {.arguments = R"({"x-single-active-consumer": true})"});
    cluster.run_until_in_sync(orders, {"n1", "n2", "n3"});
    cluster.publish(orders, bodies);
    worker.consume(orders, prefetch);
    cluster.run_until([&] { return worker.received().size() == held; }, "the deliveries");
  }

  std::uint64_t unacknowledged() { return cluster.run_until_master_of(orders).report(orders)->unacknowledged; }

  // A new client on the worker's event loop.
  Client& neighbour() {
    Client* client = &cluster.connect("n2");
    while (client->loop() != worker.loop()) client = &cluster.connect("n2");
    return *client;
  }

  SimulatedCluster cluster{{.audits_messages = false, .store = {}}};
  const Bodies bodies;
  QueueId orders;
  Client& worker = cluster.connect("n2");
};

struct HoardWithRoom : Hoard {
  HoardWithRoom() : Hoard(held, 2 * held) {}
};

TEST_CASE_FIXTURE(Hoard, "a large channel's deliveries go back in slices, and its successor gets them first") {
  cluster.run_for(1s);  // So that a new master, too, can tell which consumer is the older.
  Client& standby = cluster.connect("n3");
  standby.consume(orders);
  cluster.run_until([&] { return standby.consuming(); }, "the standby consumer");

  worker.close();

  cluster.run_until([&] { return unacknowledged() < held; }, "the first slice");
  CHECK(unacknowledged() > 0);
  CHECK(standby.received().empty());
  SUBCASE("undisturbed") {}
  SUBCASE("when the master is killed half way") { cluster["n1"].kill(); }
  SUBCASE("when the channel's node is stopped half way") { cluster["n2"].stop(); }
  cluster.run_until([&] { return standby.received().size() == bodies.size(); }, "every message");
  CHECK(standby.bodies() == bodies);
}

TEST_CASE_FIXTURE(Hoard, "so does a client that comes back at once") {
  Client& again = neighbour();
  worker.close();

  SUBCASE("and consumes") { again.consume(orders, 1); }
  SUBCASE("and gets") { again.get(orders); }

  cluster.run_until([&] { return !again.received().empty(); }, "a message");
  CHECK(again.bodies() == Bodies{bodies.front()});
}

TEST_CASE_FIXTURE(HoardWithRoom, "a leaving consumer is not sent what it gives back, though it has room") {
  std::optional<server::QueueReport> at_close;
  worker.with_channel([&](Channel& channel) {
    channel.close([&] { at_close = cluster["n1"].report(orders); });
    return Result<>();
  });

  cluster.run_until([&] { return at_close.has_value(); }, "the close");
  CHECK(at_close->ready == held);
  CHECK(at_close->consumers == 0);
  CHECK(at_close->counters.delivered == held);
  const auto counted_once = [](const Received& each) { return each.delivery.delivery_count == 1; };
  CHECK(std::ranges::count_if(cluster.drain(orders).received(), counted_once) == held);
}

TEST_CASE_FIXTURE(Hoard, "a request about a queue waits for the channels that are leaving it, and no other does") {
  const QueueId other = cluster.declare_queue("other");
  cluster.publish(other, {"unrelated"});
  Client& again = neighbour();
  std::optional<std::uint64_t> answer;
  const auto note = [&](std::uint64_t messages) { answer = messages; };
  worker.close();

  SUBCASE("a purge") {
    again.with_channel([&](Channel& channel) { return channel.queues().purge("orders", note); });
  }
  SUBCASE("a deletion if it is unused") {
    again.with_channel([&](Channel& channel) { return channel.queues().remove("orders", {.if_unused = true}, note); });
  }
  SUBCASE("a count") {
    again.with_channel([&](Channel& channel) {
      return channel.queues().inspect("orders", [&](const auto& status) { note(status.counts.ready); });
    });
  }
  SUBCASE("a get from another queue") {
    again.get(other);
    cluster.run_until([&] { return !again.received().empty(); }, "the unrelated message");
    CHECK(cluster["n1"].report(orders)->consumers == 1);
    return;
  }

  cluster.run_until([&] { return answer.has_value(); }, "the answer");
  CHECK(answer == bodies.size());
}

TEST_CASE("a message that reaches only consumers who are leaving does not use up its delivery limit") {
  constexpr std::size_t consumers = 100;
  SimulatedCluster cluster({.audits_messages = false, .store = {}});
  const QueueId orders = cluster.declare_queue("orders", {.arguments = R"({"x-delivery-limit": 0})"});
  Client& worker = cluster.connect("n2");
  for (std::size_t started = 0; started < consumers; ++started) worker.consume(orders);
  cluster.run_until([&] { return cluster.run_until_master_of(orders).report(orders)->consumers == consumers; },
                    "the consumers");

  worker.close();
  cluster.connect("n1").publish(orders, "late");

  cluster.run_until([&] { return cluster["n1"].report(orders)->consumers == 0; }, "the cancels");
  CHECK(cluster["n1"].report(orders)->counters.delivered > 1);
  const Client& next = cluster.drain(orders);
  REQUIRE(next.bodies() == Bodies{"late"});
  CHECK(next.received().front().delivery.delivery_count == 0);
}

TEST_CASE_FIXTURE(HoardWithRoom, "one acknowledgement of very many goes in slices, and outlives its channel") {
  worker.settle_together(Disposition::Acknowledge, 400);
  bool in_slices = false;
  worker.with_channel([&](Channel& channel) {
    in_slices = channel.is_settling();
    return Result<>();
  });
  SUBCASE("which ends at once") {}
  SUBCASE("which ends later") {
    cluster.run_until([&] { return unacknowledged() == 100; }, "the last slice");
  }
  SUBCASE("whose client repeats it") {
    worker.with_channel([](Channel& channel) { return channel.settle(400, true, Disposition::Requeue); });
    cluster.run_until([&] { return !worker.errors().empty(); }, "the refusal");
    CHECK(worker.errors().front().message == "unknown delivery tag 400");
  }
  worker.close();

  cluster.run_until([&] { return unacknowledged() == 0; }, "the requeues");
  CHECK(in_slices);
  CHECK(cluster.drain(orders).bodies() == Bodies(bodies.begin() + 400, bodies.end()));
}

TEST_CASE_FIXTURE(Hoard, "one requeue of very many brings them back in order, ahead of the backlog") {
  worker.settle_together(Disposition::Requeue, held);

  cluster.run_until([&] { return worker.received().size() == 2 * held; }, "the redeliveries");
  CHECK(worker.redelivered() == Bodies(bodies.begin(), bodies.begin() + held));
}

TEST_CASE("an acknowledgement timeout finds a delivery behind very many that have none") {
  SimulatedCluster cluster({.nodes = 1, .audits_messages = false, .store = {}});
  const QueueId patient = cluster.declare_queue("patient");
  const QueueId hurried = cluster.declare_queue("hurried", {.arguments = R"({"x-consumer-timeout": 5000})"});
  Client& worker = cluster.connect("n1");
  cluster.publish(patient, numbered("slow", 200));
  worker.consume(patient);
  cluster.run_until([&] { return worker.received().size() == 200; }, "the deliveries");
  cluster.publish(hurried, {"urgent"});
  worker.consume(hurried);

  cluster.run_until([&] { return !worker.errors().empty(); }, "the timeout");
  CHECK(worker.errors().front().message.find("5000 ms") != std::string::npos);
}

TEST_CASE("a message that a get fetches while its channel closes goes back to the queue uncounted") {
  SimulatedCluster cluster({.audits_messages = false});
  const QueueId orders = cluster.declare_queue("orders", {.arguments = R"({"x-delivery-limit": 0})"});
  cluster.publish(orders, {"order"});
  Client& worker = cluster.connect("n2");
  bool closed = false;

  worker.get(orders);
  worker.with_channel([&](Channel& channel) {
    channel.close([&] { closed = true; });
    return Result<>();
  });

  cluster.run_until([&] { return closed; }, "the close");
  CHECK(cluster["n1"].report(orders)->counters.fetched == 1);
  cluster.run_until([&] { return cluster["n1"].report(orders)->ready == 1; }, "the requeue");
}

}  // namespace
}  // namespace warren::test
