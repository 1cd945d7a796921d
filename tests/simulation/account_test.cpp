// Each queue's account of its messages: it always balances, and its causes are what the clients did.
#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <utility>

#include "tests/simulation/features.hpp"
#include "tests/simulation/seeds.hpp"

namespace warren::test {
namespace {

using server::ExitCause;
using server::QueueExit;

server::QueueReport balanced_report(SimulatedCluster& cluster, QueueId queue) {
  const server::QueueReport report = *cluster.run_until_master_of(queue).report(queue);
  const server::QueueAccount& account = *report.account;
  std::uint64_t left = 0;
  for (const server::ExitCount& exit : account.exits) left += exit.messages;
  REQUIRE(account.inherited + account.received ==
          report.ready + report.unacknowledged + account.arriving + account.leaving + left);
  return report;
}

// Clients do random things to one queue with random settings. This keeps its own count of what must have come of that,
// from a model of the queue that is no more than a list of its ready messages.
class RandomTraffic {
 public:
  explicit RandomTraffic(std::uint64_t seed)
      : random_(seed),
        cluster_({.seed = seed, .audits_messages = false}),
        limit_(3 + random_.below(10)),
        overflow_(static_cast<server::Overflow>(random_.below(3))),
        dead_letters_arrive_(!random_.one_in(3)),
        dead_(cluster_.declare_mirrored("dead")),
        spare_(cluster_.declare_mirrored("spare", R"({"ha-mode": "all", "max-length": 6})")),
        orders_(cluster_.declare_mirrored("orders", policy())),
        client_(cluster_.connect("n2")) {}

  void step() {
    const std::uint64_t choice = random_.below(20);
    if (choice < 9) {
      publish();
    } else if (choice < 16) {
      get_and_settle();
    } else if (choice == 16) {
      purge();
    } else if (choice == 17) {
      move();
    } else if (choice == 18) {
      let_all_expire();
    } else if (random_.one_in(3)) {
      change_master();
    }
    check();
  }

 private:
  static constexpr std::uint64_t spare_limit = 6;

  std::string policy() const {
    constexpr std::array overflows = {"drop-head", "reject-publish", "reject-publish-dlx"};
    return fmt::format(R"({{"ha-mode": "all", "max-length": {}, "overflow": "{}", "delivery-limit": 1,
                            "message-ttl": 600000, "message-deduplication": true,
                            "dead-letter-exchange": "", "dead-letter-routing-key": "{}"}})",
                       limit_, overflows.at(static_cast<std::size_t>(overflow_)),
                       dead_letters_arrive_ ? "dead" : "absent");
  }

  void expect_exit(ExitCause cause, std::uint64_t messages = 1) { exits_[{cause, false}] += messages; }
  void expect_death(ExitCause cause, std::uint64_t messages = 1) {
    exits_[{cause, dead_letters_arrive_}] += messages;
    if (dead_letters_arrive_) dead_letters_ += messages;
  }

  // Several at once, so that a batch is taken in part.
  void publish() {
    for (std::uint64_t left = 1 + random_.below(4); left > 0; --left, ++received_) {
      const bool repeat = accepted_ > 0 && random_.one_in(5);
      const bool refused = !repeat && overflow_ != server::Overflow::DropHead && requeues_.size() == limit_;
      const std::string label = refused ? "refused" : fmt::format("order {}", repeat ? accepted_ : ++accepted_);
      client_.publish(orders_, identified(label));
      if (repeat) {
        expect_exit(ExitCause::Duplicate);
      } else if (refused) {
        overflow_ == server::Overflow::RejectPublishDlx ? expect_death(ExitCause::Refused)
                                                        : expect_exit(ExitCause::Refused);
      } else {
        requeues_.push_back(0);
      }
    }
    for (; requeues_.size() > limit_; requeues_.pop_front()) expect_death(ExitCause::OverLimit);
  }

  void get_and_settle() {
    if (requeues_.empty()) return;
    client_.get(orders_);
    cluster_.run_until([&] { return client_.held_ids() == 1; }, "a message");
    CHECK(balanced_report(cluster_, orders_).unacknowledged == 1);
    const auto disposition = static_cast<server::Disposition>(random_.below(3));
    client_.settle(disposition);
    if (disposition == server::Disposition::Requeue && requeues_.front()++ == 0) return;
    requeues_.pop_front();
    if (disposition == server::Disposition::Acknowledge) return expect_exit(ExitCause::Acknowledged);
    expect_death(disposition == server::Disposition::Reject ? ExitCause::Rejected : ExitCause::DeliveryLimit);
  }

  void purge() {
    client_.with_gateway([queue = orders_](server::Gateway& gateway, server::ClientId client) {
      gateway.purge(client, queue, [](const Result<std::uint64_t>& purged) { CHECK(purged); });
    });
    expect_exit(ExitCause::Purged, std::exchange(requeues_, {}).size());
  }

  void move() {
    const std::uint64_t fitting = std::min<std::uint64_t>(requeues_.size(), spare_limit - moved_);
    const server::MoveJob job = run_until_ended(cluster_, start_move(cluster_, "orders", "spare", 1000));
    CHECK(job.progress.moved == fitting);
    CHECK(job.progress.stayed == requeues_.size() - fitting);
    requeues_.erase(requeues_.begin(), requeues_.begin() + static_cast<std::ptrdiff_t>(fitting));
    moved_ += fitting;
    expect_exit(ExitCause::Moved, fitting);
  }

  void let_all_expire() {
    std::string hasty = policy();
    hasty.replace(hasty.find("600000"), 6, "1");
    cluster_.set_policy("orders", hasty);
    expect_death(ExitCause::Expired, std::exchange(requeues_, {}).size());
    check();
    cluster_.set_policy("orders", policy());
  }

  void change_master() {
    const WallTime since = balanced_report(cluster_, orders_).account->began;
    cluster_.move_master(orders_, cluster_.master_of(orders_).name() == "n1" ? "n3" : "n1");
    CHECK(balanced_report(cluster_, orders_).account->began > since);
    inherited_ = requeues_.size();
    received_ = 0;
    exits_.clear();
  }

  void check() {
    // The account must balance while messages are on their way, too.
    for (int tick = 0; tick < 100; ++tick, cluster_.run_for(1ms)) balanced_report(cluster_, orders_);
    const server::QueueReport report = balanced_report(cluster_, orders_);
    REQUIRE(report.ready == requeues_.size());
    REQUIRE(report.account->inherited == inherited_);
    REQUIRE(report.account->received == received_);
    for (const auto& [exit, messages] : exits_) {
      CAPTURE(static_cast<int>(exit.first));
      REQUIRE(report.account->left_by(QueueExit{exit.first, exit.second}) == messages);
    }
    REQUIRE(balanced_report(cluster_, dead_).ready == dead_letters_);
    REQUIRE(balanced_report(cluster_, spare_).account->received == moved_);
  }

  Random random_;
  SimulatedCluster cluster_;
  std::uint64_t limit_;
  server::Overflow overflow_;
  bool dead_letters_arrive_;
  QueueId dead_;
  QueueId spare_;
  QueueId orders_;
  Client& client_;

  std::deque<int> requeues_;  // For each ready message, oldest first, how often it has been requeued.
  std::map<std::pair<ExitCause, bool>, std::uint64_t> exits_;
  std::uint64_t inherited_ = 0;
  std::uint64_t received_ = 0;
  std::uint64_t accepted_ = 0;
  std::uint64_t dead_letters_ = 0;
  std::uint64_t moved_ = 0;
};

}  // namespace

TEST_CASE("account: under random traffic it balances, and each cause is what the clients did") {
  for_each_seed(20, [](std::uint64_t seed) {
    RandomTraffic traffic(seed);
    for (int step = 0; step < 100; ++step) traffic.step();
  });
}

TEST_CASE("account: after a failover or a restart it begins again with what the queue holds") {
  SimulatedCluster cluster;
  const QueueId orders = cluster.declare_mirrored("orders");
  cluster.publish(orders, numbered("order", 5));
  Client& consumer = cluster.connect("n2");
  consumer.consume(orders, 2);
  cluster.run_until([&] { return consumer.held_ids() == 2; }, "two deliveries");

  cluster["n1"].kill();
  cluster.run_until([&] { return cluster.placement(orders).epoch > Epoch(1); }, "a promotion");
  consumer.acknowledge_all();
  cluster.run_for(2s);
  const server::QueueAccount promoted = *balanced_report(cluster, orders).account;
  CHECK(promoted.inherited == 5);
  CHECK(promoted.left_by(ExitCause::Acknowledged) == 2);

  for (SimulatedNode& node : cluster.nodes()) {
    if (node.running()) node.kill();
  }
  for (SimulatedNode& node : cluster.nodes()) node.start();
  cluster.run_until_serving();
  const server::QueueAccount restarted = *balanced_report(cluster, orders).account;
  CHECK(restarted.began > promoted.began);
  CHECK(restarted.inherited == 3);
  CHECK(restarted.exits.empty());
}

TEST_CASE("account: a dead letter that waits for a full target has not left yet") {
  SimulatedCluster cluster({.audits_messages = false});
  cluster.declare_mirrored("dead", R"({"ha-mode": "all", "max-length": 1, "overflow": "reject-publish"})");
  const QueueId orders = cluster.declare_mirrored(
      "orders",
      R"({"ha-mode": "all", "message-ttl": 1, "dead-letter-exchange": "", "dead-letter-routing-key": "dead"})");
  cluster.publish(orders, {"a", "b", "c"});
  cluster.run_for(1s);

  const server::QueueAccount account = *balanced_report(cluster, orders).account;
  CHECK(account.dead_lettered() == 1);
  CHECK(account.leaving == 2);
}

TEST_CASE("at level 1 a move sends a target that could drop messages only what it has room for") {
  SimulatedCluster cluster({.audits_messages = false, .level = level_1});
  const QueueId from = cluster.declare_mirrored("from");
  const QueueId small = cluster.declare_mirrored("small", R"({"ha-mode": "all", "max-length": 1})");
  cluster.publish(from, {"a", "b"});

  const server::MoveJob job = run_until_ended(cluster, start_move(cluster, "from", "small", 1000));

  CHECK(job.reason.find("it is full") != std::string::npos);
  CHECK(cluster.drain(small).bodies() == Bodies{"a"});
  CHECK(cluster.drain(from).bodies() == Bodies{"b"});
}

}  // namespace warren::test
