#include <map>
#include <set>

#include "tests/simulation/features.hpp"
#include "tests/simulation/nemesis.hpp"
#include "tests/simulation/seeds.hpp"

namespace warren::test {
namespace {

using BodySet = std::set<std::string>;

BodySet confirmed_by(SimulatedCluster& cluster, QueueId queue) {
  BodySet bodies;
  for (const Entry& entry : cluster.ledger().entries()) {
    if (entry.queue == queue && entry.confirmed()) bodies.insert(entry.body);
  }
  return bodies;
}

Bodies missing_from(const Client& client, BodySet owed) {
  for (const Received& message : client.received()) owed.erase(message.body);
  return {owed.begin(), owed.end()};
}

// The bodies in the order of their first copies. A deposed master's copy may arrive after its successor's repeat, so
// only the count of unflagged copies tells.
Bodies first_copies(const Client& client) {
  Bodies bodies;
  BodySet seen;
  BodySet unflagged;
  for (const Received& message : client.received()) {
    if (seen.insert(message.body).second) bodies.push_back(message.body);
    if (message.delivery.redelivered) continue;
    CHECK_MESSAGE(unflagged.insert(message.body).second, label_of(message.body), " came twice without the flag");
  }
  return bodies;
}

// What has an hour to wait, or is in use. Neither a fault nor a clock that is wrong by hours may change any of it.
class Bystanders {
 public:
  Bystanders(SimulatedCluster& cluster, QueueId delayed) : cluster_(cluster), consumer_(cluster.connect("n2")) {
    lasting_ = cluster.declare_queue("lasting", {.arguments = R"({"x-message-ttl": 3600000})"});
    in_use_ = cluster.declare_queue("in use", {.auto_delete = true, .arguments = R"({"x-delivery-limit": 0})"});
    consumer_.consume(in_use_);
    cluster.publish(in_use_, {"held"});
    cluster.run_until_confirmed(cluster.connect("n1").publish(delayed, delayed_by(1h, "in an hour")));
  }

  QueueId lasting() const { return lasting_; }
  QueueId in_use() const { return in_use_; }

  void check() {
    CHECK(missing_from(cluster_.drain(lasting_), confirmed_by(cluster_, lasting_)) == Bodies{});
    if (!consumer_.open()) return;
    REQUIRE_FALSE(cluster_.ledger().is_deleted(in_use_));
    CHECK(cluster_.run_until_master_of(in_use_).report(in_use_)->unacknowledged == 1);
  }

 private:
  SimulatedCluster& cluster_;
  Client& consumer_;
  QueueId lasting_;
  QueueId in_use_;
};

void run_features_chaos(std::uint64_t seed) {
  Random random(seed);
  SimulatedCluster cluster({.seed = seed, .loops = 1 + random.below(2), .audits_messages = false});
  cluster.set_policy(".", R"({"ha-mode": "all"})");
  const QueueId once =
      cluster.declare_queue("once", {.arguments = R"({"x-message-deduplication": true, "x-cache-ttl": 3600000})"});
  const QueueId dead = cluster.declare_queue("dead", {.node = "n2"});
  const QueueId dying = cluster.declare_queue(
      "dying",
      {.arguments = R"({"x-message-ttl": 200, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"})"});
  const QueueId due = cluster.declare_queue("due", {.node = "n3"});
  const QueueId pending = declare_delayed_exchange(cluster, "later", "due");
  const QueueId to = cluster.declare_queue("to", {.node = "n2"});
  const QueueId from = cluster.declare_queue("from", {.node = "n3"});
  const Bodies backlog = numbered("backlog", 120, 100);
  cluster.publish(from, backlog);
  const server::JobId move = start_move(cluster, "from", "to", 30);
  Bystanders bystanders(cluster, pending);

  // Only one clock is wrong, since after a restart of every node it takes a majority to tell the time.
  SimulatedNode& wrong_clock = cluster.nodes()[random.below(cluster.nodes().size())];
  std::uint64_t number = 0;
  const auto publish_for = [&](Duration span) {
    for (const TimePoint end = cluster.time().now() + span; cluster.time().now() < end;
         cluster.run_for(random.below(80) * 1ms)) {
      if (random.one_in(20)) wrong_clock.set_clock_error(2h * (static_cast<int>(random.below(5)) - 2));
      SimulatedNode& node = cluster.nodes()[random.below(cluster.nodes().size())];
      if (!node.serving()) continue;
      const auto body = [](std::uint64_t id) { return fmt::format("{:.<400}", fmt::format("message {}", id)); };
      Client& client = cluster.connect(node);
      client.publish(dying, with_headers(body(++number), "{}"));
      if (number % 8 == 0) client.publish(bystanders.lasting(), body(number));
      client.publish(pending, delayed_by(1ms + random.below(2000) * 1ms, body(number)));
      for (int copy = 0; copy < 2; ++copy) client.publish(once, identified(body(number + random.below(12))));
    }
  };
  Nemesis nemesis(cluster, random.next(), {once, dead, dying, to, from, bystanders.lasting(), bystanders.in_use()});
  for (const TimePoint end = cluster.time().now() + 6s; cluster.time().now() < end; nemesis.strike()) {
    publish_for(random.below(1200) * 1ms);
  }
  nemesis.relent();
  cluster.run_until_serving();
  publish_for(300ms);
  const server::MoveJob job = run_until_ended(cluster, move);
  cluster.run_for(5s);

  const Client& unique = cluster.drain(once);
  CHECK(missing_from(unique, confirmed_by(cluster, once)) == Bodies{});
  CHECK(first_copies(unique).size() == unique.received().size());

  for (const auto& [source, target] : {std::pair(dying, dead), std::pair(pending, due)}) {
    const Client& arrived = cluster.drain(target);
    CHECK(missing_from(arrived, confirmed_by(cluster, source)) == (target == due ? Bodies{"in an hour"} : Bodies{}));
    first_copies(arrived);
  }
  bystanders.check();

  CHECK(job.state == server::MoveJob::State::Done);
  CHECK(job.progress.moved == backlog.size());
  CHECK(first_copies(cluster.drain(to)) == backlog);
  CHECK(cluster.drain(from).bodies() == Bodies{});
}

}  // namespace

TEST_CASE("feature chaos: duplicates are dropped, and dead letters, delayed and moved messages all arrive") {
  for_each_seed(100, run_features_chaos);
}

}  // namespace warren::test
