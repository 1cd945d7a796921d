// The cluster's own trouble is not held against a queue or a message, and does not make memory grow.
#include "tests/simulation/features.hpp"

namespace warren::test {
namespace {

void freeze_for(SimulatedCluster& cluster, std::string_view node, Duration span) {
  cluster[node].hold(Part::Everything);
  cluster.run_for(span);
  cluster[node].release(Part::Everything);
  cluster.run_until_serving();
}

// A real node closes its clients at this point. In the simulation the test does.
void cut_off_until_out_of_service(SimulatedCluster& cluster, const std::string& node) {
  cluster.network().isolate(node);
  cluster.run_until([&] { return cluster[node].consensus().view()->service == cluster::Service::Out; }, "the outage");
  cluster.run_for(10ms);
}

// A queue on n1 that lives only while it is in use, with one message and one consumer.
struct QueueInUse {
  void declare(std::string_view consumer_node = "n2", server::ConsumerOptions consumer_options = {}) {
    QueueOptions options{.durable = durable};
    SUBCASE("auto-delete") { options.auto_delete = true; }
    SUBCASE("x-expires") { options.arguments = R"({"x-expires": 1000})"; }
    queue = cluster.declare_queue("replies", options);
    consumer = &cluster.connect(consumer_node);
    consumer->consume(queue, 1, consumer_options);
    cluster.publish(queue, {"two lamps"});
    cluster.run_until([&] { return consumer->held_ids() == 1; }, "the delivery");
    cluster.run_for(50ms);
  }
  void mirror_on(std::string_view nodes) {
    cluster.set_policy(".", fmt::format(R"({{"ha-mode": "nodes", "ha-params": {}}})", nodes));
  }

  bool deleted() { return cluster.ledger().is_deleted(queue); }
  void check_deleted_within(Duration limit) {
    REQUIRE_FALSE(deleted());
    CHECK(cluster.time().run_until([&] { return deleted(); }, limit));
  }
  void check_kept_for_its_consumer() {
    cluster.run_for(3s);
    CHECK(consumer->consuming());
    consumer->close();
    check_deleted_within(2s);
  }
  void check_kept_for_a_new_consumer() {
    cluster.run_for(10s);
    consumer = &cluster.connect("n2");
    consumer->consume(queue);
    check_kept_for_its_consumer();
  }

  SimulatedCluster cluster{{.audits_messages = false}};
  bool durable = true;
  QueueId queue;
  Client* consumer = nullptr;
};

}  // namespace

TEST_CASE_FIXTURE(QueueInUse, "a queue is not deleted while its consumer's node is frozen") {
  declare();
  freeze_for(cluster, "n2", 20s);
  check_kept_for_its_consumer();
}

TEST_CASE("a new master keeps a queue for a consumer whose node is frozen") {
  QueueInUse test{.cluster = SimulatedCluster({.nodes = 5, .audits_messages = false})};
  test.mirror_on(R"(["n1", "n3"])");
  test.declare();
  test.cluster["n2"].hold(Part::Everything);
  test.cluster.run_for(2s);
  test.cluster["n1"].kill();
  test.cluster.run_for(12s);
  test.cluster["n2"].release(Part::Everything);
  test.check_kept_for_its_consumer();
}

TEST_CASE_FIXTURE(QueueInUse, "a queue waits for a consumer that was cancelled because the queue's only node froze") {
  declare();
  freeze_for(cluster, "n1", 4s);
  REQUIRE_FALSE(consumer->consuming());
  check_kept_for_a_new_consumer();
}

TEST_CASE_FIXTURE(QueueInUse, "a queue waits for a consumer that a failover cancelled") {
  mirror_on(R"(["n1", "n3"])");
  declare("n2", {.cancel_on_failover = true});
  cluster["n1"].kill();
  cluster.run_until([&] { return !consumer->consuming(); }, "the cancellation");
  check_kept_for_a_new_consumer();
}

TEST_CASE_FIXTURE(QueueInUse, "a queue waits for a client that was closed for want of a majority") {
  declare("n1");
  cut_off_until_out_of_service(cluster, "n1");
  consumer->close();
  cluster.run_for(1s);
  cluster.network().mend_all();
  check_kept_for_a_new_consumer();
}

TEST_CASE_FIXTURE(QueueInUse, "a queue is deleted once a closed client has had a minute to come back") {
  declare();
  cut_off_until_out_of_service(cluster, "n2");
  consumer->close();
  cluster.network().mend_all();
  cluster.run_for(55s);
  check_deleted_within(10s);
}

TEST_CASE_FIXTURE(QueueInUse, "a transient queue is deleted when its consumer's node has restarted") {
  durable = false;
  declare();
  cluster["n2"].kill();
  cluster["n2"].start();
  check_deleted_within(5s);
}

TEST_CASE_FIXTURE(QueueInUse, "a transient queue is deleted when its consumer's node has died") {
  durable = false;
  declare();
  cluster["n2"].kill();
  check_deleted_within(12s);
}

TEST_CASE_FIXTURE(QueueInUse, "a transient queue is deleted when its consumer's node has been silent for a minute") {
  durable = false;
  declare();
  cluster["n2"].cut_power();
  cluster.run_for(55s);
  check_deleted_within(12s);
}

TEST_CASE_FIXTURE(QueueInUse, "a durable queue with messages waits for a client whose node has restarted") {
  declare();
  cluster["n2"].kill();
  cluster["n2"].start();
  cluster.run_until_serving();
  check_kept_for_a_new_consumer();
}

TEST_CASE_FIXTURE(QueueInUse, "a durable queue with messages waits a minute for a client whose node has died") {
  declare();
  cluster["n2"].kill();
  cluster.run_for(60s);
  check_deleted_within(15s);
}

TEST_CASE("a queue that is polled does not expire while a node is frozen") {
  SimulatedCluster cluster;
  const QueueId jobs = cluster.declare_queue("jobs", {.arguments = R"({"x-expires": 2000})"});
  Client& poller = cluster.connect("n2");
  poller.get(jobs);
  cluster.run_for(100ms);

  SUBCASE("the client's") { freeze_for(cluster, "n2", 5s); }
  SUBCASE("the queue's") { freeze_for(cluster, "n1", 2200ms); }
  cluster.run_for(1s);
  CHECK_FALSE(cluster.ledger().is_deleted(jobs));
  cluster.run_until([&] { return cluster.ledger().is_deleted(jobs); }, "the expiry", 3s);
}

TEST_CASE("a delay queue expires only when its dead letters have arrived") {
  SimulatedCluster cluster({.audits_messages = false});
  const QueueId target = cluster.declare_queue("target", {.node = "n2"});
  const QueueId delay = cluster.declare_queue("delay", {.arguments = R"({"x-message-ttl": 500, "x-expires": 1000,
      "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "target"})"});
  cluster.publish(delay, {"two lamps"});

  cluster["n2"].kill();
  cluster.run_for(15s);
  CHECK_FALSE(cluster.ledger().is_deleted(delay));

  cluster["n2"].start();
  cluster.run_until([&] { return cluster.ledger().is_deleted(delay); }, "the expiry");
  CHECK(cluster.drain(target).bodies() == Bodies{"two lamps"});
}

TEST_CASE("a delay queue does not expire with a message that it cannot commit yet") {
  SimulatedCluster cluster({.audits_messages = false});
  cluster.set_policy("delay", R"({"ha-mode": "all", "ha-min-in-sync": 3})");
  const QueueId target = cluster.declare_queue("target");
  const QueueId delay = cluster.declare_queue("delay", {.arguments = R"({"x-message-ttl": 500, "x-expires": 1000,
      "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "target"})"});
  cluster["n3"].kill();
  const Ticket order = cluster.connect("n2").publish(delay, "two lamps");
  cluster.run_for(15s);

  cluster["n3"].start();
  cluster.run_until_confirmed(order);
  cluster.run_until([&] { return cluster.ledger().is_deleted(delay); }, "the expiry");
  CHECK(cluster.drain(target).bodies() == Bodies{"two lamps"});
}

TEST_CASE("an auto-delete queue is deleted only when its dead letters have arrived") {
  SimulatedCluster cluster({.audits_messages = false});
  const QueueId failed = cluster.declare_mirrored("failed", R"({"max-length": 0, "overflow": "reject-publish"})");
  const QueueId jobs = cluster.declare_queue(
      "jobs",
      {.auto_delete = true, .arguments = R"({"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "failed"})"});
  Client& worker = cluster.connect("n2");
  worker.consume(jobs);
  cluster.publish(jobs, {"poison"});
  cluster.run_until([&] { return worker.held_ids() == 1; }, "the delivery");

  worker.settle(server::Disposition::Reject);
  worker.close();
  cluster.run_for(1s);
  cluster.set_policy("failed", R"({"max-length": 1})");

  cluster.run_until([&] { return cluster.ledger().is_deleted(jobs); }, "the deletion");
  CHECK(cluster.drain(failed).bodies() == Bodies{"poison"});
}

TEST_CASE("only a consumer's own requeue counts towards the delivery limit") {
  SimulatedCluster cluster({.audits_messages = false});
  const QueueId jobs = cluster.declare_queue("jobs", {.arguments = R"({"x-delivery-limit": 1})"});
  Client* worker = &cluster.connect("n2");
  worker->consume(jobs, 1);
  cluster.publish(jobs, {"hard"});
  cluster.run_until([&] { return worker->held_ids() == 1; }, "the delivery");

  SUBCASE("not a stall of its node") {
    for (int stall = 0; stall < 2; ++stall) freeze_for(cluster, "n2", 2500ms);
  }
  SUBCASE("not the closing of its connection for want of a majority") {
    worker->close();  // Its own requeue, so that the next one would be over the limit.
    worker = &cluster.connect("n1");
    worker->consume(jobs, 1);
    cluster.run_until([&] { return worker->held_ids() == 1; }, "the second delivery");
    cut_off_until_out_of_service(cluster, "n1");
    worker->close();
    cluster.network().mend_all();
    CHECK(cluster.drain(jobs).bodies() == Bodies{"hard"});
    return;
  }

  worker->settle(server::Disposition::Requeue);
  cluster.run_until([&] { return worker->received().size() == 2; }, "the second delivery");
  CHECK(worker->received().back().delivery.delivery_count == 1);
  worker->settle(server::Disposition::Requeue);
  CHECK(cluster.drain(jobs).bodies() == Bodies{});
}

TEST_CASE("what clients do while a master is away does not pile up for it") {
  SimulatedCluster cluster({.nodes = 5});
  const QueueId jobs = cluster.declare_mirrored("jobs", R"({"ha-mode": "nodes", "ha-params": ["n1", "n2"]})");
  Client& worker = cluster.connect("n3");
  worker.consume(jobs, 1);
  cluster.publish(jobs, {"first"});
  cluster.run_until([&] { return worker.held_ids() == 1; }, "the delivery");
  const auto bytes_sent = [&] {
    return cluster.network().bytes_sent("n3", "n1") + cluster.network().bytes_sent("n3", "n2");
  };
  const std::uint64_t before = bytes_sent();

  const auto toggle_shared_prefetch = [id = worker.received().front().consumer](server::Gateway& gateway, auto) {
    for (int toggle = 0; toggle < 5000; ++toggle) {
      gateway.set_on_demand(id, true);
      gateway.grant(id, {.messages = -1});
      gateway.set_on_demand(id, false);
      gateway.grant(id, {.messages = 1});
    }
  };
  SUBCASE("a master that has stalled") {
    cluster["n1"].hold(Part::Queues);
    worker.with_gateway(toggle_shared_prefetch);
    cluster.run_for(500ms);
    cluster["n1"].release(Part::Queues);
  }
  SUBCASE("no master") {
    for (const char* name : {"n1", "n2"}) cluster[name].kill();
    cluster.run_for(500ms);
    worker.with_gateway(toggle_shared_prefetch);
    for (int visit = 0; visit < 2000; ++visit) {
      Client& visitor = cluster.connect("n3");
      visitor.consume(jobs);
      visitor.get(jobs);
      visitor.close();
    }
    cluster.run_for(2s);
    for (const char* name : {"n1", "n2"}) cluster[name].start();
  }

  cluster.run_until_master_of(jobs);
  cluster.publish(jobs, {"second", "third"});
  worker.acknowledge_all();
  cluster.run_for(1s);
  CHECK(worker.bodies() == Bodies{"first", "second"});
  CHECK(bytes_sent() - before < 100'000);
}

}  // namespace warren::test
