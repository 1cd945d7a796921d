// Messages age by the cluster's clock, so no node's wall clock makes one expire, fall due or be forgotten early.
#include "tests/simulation/features.hpp"

namespace warren::test {
namespace {

// One message for each kind of wait, all of 20 s. The clocks are wrong by hours.
struct TimedMessages {
  TimedMessages() = default;
  explicit TimedMessages(std::size_t nodes) : cluster({.nodes = nodes, .audits_messages = false}) {}

  void publish() {
    cluster.set_policy(".", R"({"ha-mode": "all"})");
    expiring = cluster.declare_queue("expiring", {.arguments = R"({"x-message-ttl": 20000})"});
    unique =
        cluster.declare_queue("unique", {.arguments = R"({"x-message-deduplication": true, "x-cache-ttl": 20000})"});
    retrying = cluster.declare_queue("retrying", {.arguments = R"({"x-delayed-retry-min": 20000})"});
    due = cluster.declare_queue("due");
    delayed = declare_delayed_exchange(cluster, "later", "due");

    Client& client = cluster.connect("n1");
    published_at = cluster.time().now();
    client.consume(retrying, 1);
    client.publish(retrying, "retrying");
    client.publish(expiring, "expiring");
    client.publish(unique, identified("unique"));
    client.publish(delayed, delayed_by(20s, "delayed"));
    cluster.run_until([&] { return client.unanswered() == 0 && client.held_ids() == 1; }, "the confirms");
    client.close();
    cluster.run_for(100ms);
  }

  void restart_all(const Task& while_down) {
    for (SimulatedNode& node : cluster.nodes()) node.cut_power();
    while_down();
    for (SimulatedNode& node : cluster.nodes()) node.start();
    cluster.run_until_serving();
  }

  void move_masters_to(const std::string& node) {
    cluster.run_until_serving();
    for (const QueueId queue : {expiring, unique, retrying, delayed}) {
      cluster.run_until_in_sync(queue, {"n1", "n2", "n3"});
      if (cluster.run_until_master_of(queue).name() != node) cluster.move_master(queue, node);
    }
  }

  std::uint64_t ready(QueueId queue) { return cluster.run_until_master_of(queue).report(queue)->ready; }

  // Which of the four waits are over at this age.
  Names over_at(Duration age) {
    REQUIRE(cluster.time().now() < published_at + age);
    cluster.run_for(published_at + age - cluster.time().now());
    Client& client = cluster.connect(cluster.any_serving());
    const std::uint64_t copies = ready(unique);
    client.get(retrying);
    cluster.run_until_confirmed(client.publish(unique, identified("unique")));
    cluster.run_for(50ms);

    Names over;
    if (ready(expiring) == 0) over.emplace_back("ttl");
    if (ready(due) > 0) over.emplace_back("delay");
    if (ready(unique) > copies) over.emplace_back("deduplication");
    if (client.held_ids() > 0) over.emplace_back("retry");
    return over;
  }

  void check_over_between(Duration not_before, Duration by) {
    CHECK(over_at(not_before) == Names{});
    CHECK(over_at(by) == Names{"ttl", "delay", "deduplication", "retry"});
  }
  void check_on_time() { check_over_between(19500ms, 20500ms); }

  SimulatedCluster cluster{{.audits_messages = false}};
  QueueId expiring, unique, retrying, due, delayed;
  TimePoint published_at;
};

Milliseconds either_way() {
  Milliseconds error{};
  SUBCASE("ahead") { error = 2h; }
  SUBCASE("behind") { error = -2h; }
  return error;
}

}  // namespace

TEST_CASE_FIXTURE(TimedMessages, "messages keep their times when every clock jumps") {
  publish();
  const Milliseconds error = either_way();
  for (SimulatedNode& node : cluster.nodes()) node.set_clock_error(error);
  check_on_time();
}

TEST_CASE_FIXTURE(TimedMessages, "messages keep their times when their queues fail over to nodes with wrong clocks") {
  const Milliseconds error = either_way();
  for (const char* name : {"n2", "n3"}) cluster[name].set_clock_error(error);
  publish();
  cluster["n1"].kill();
  check_on_time();
}

TEST_CASE_FIXTURE(TimedMessages,
                  "messages keep their times when their queues move to a node that restarted with a wrong clock") {
  publish();
  cluster["n2"].kill();
  cluster["n2"].set_clock_error(either_way());
  cluster["n2"].start();
  move_masters_to("n2");
  check_on_time();
}

TEST_CASE_FIXTURE(TimedMessages, "a wrong clock is outvoted when every node restarts, and the time spent down counts") {
  publish();
  const Milliseconds error = either_way();
  restart_all([&] {
    cluster["n1"].set_clock_error(error);
    cluster.run_for(5s);
  });
  move_masters_to("n1");
  check_on_time();
}

TEST_CASE_FIXTURE(TimedMessages, "when only two nodes come back, the one whose clock is wrong does not set the time") {
  publish();
  const Milliseconds error = either_way();
  for (SimulatedNode& node : cluster.nodes()) node.cut_power();
  cluster["n1"].set_clock_error(error);
  cluster.run_for(5s);
  for (const char* name : {"n1", "n2"}) cluster[name].start();
  check_on_time();
}

TEST_CASE("a clock that jumped ahead adds nothing to a message's age when every node restarts") {
  for (const std::size_t nodes : {1U, 3U}) {
    CAPTURE(nodes);
    TimedMessages messages(nodes);
    messages.publish();
    for (SimulatedNode& node : messages.cluster.nodes()) node.set_clock_error(2h);
    messages.cluster.run_for(2s);
    messages.restart_all([] {});
    messages.check_on_time();
  }
}

TEST_CASE("a message does not wait for a clock that went back while its node was down") {
  TimedMessages messages(1);
  messages.publish();
  messages.restart_all([&] {
    messages.cluster["n1"].set_clock_error(-2h);
    messages.cluster.run_for(3s);
  });
  messages.check_over_between(19500ms, 25s);
}

TEST_CASE("the age of the oldest message is reported by its master's wall clock") {
  SimulatedCluster cluster({.nodes = 1});
  const QueueId orders = cluster.declare_queue("orders");
  cluster.publish(orders, {"two lamps"});
  cluster["n1"].set_clock_error(2h);
  cluster.run_for(3s);

  const auto age = cluster["n1"].management().wall_time() - *cluster["n1"].report(orders)->oldest_enqueued_at;
  CHECK(std::chrono::round<std::chrono::seconds>(age).count() == 3);
}

}  // namespace warren::test
