// Workers that turn orders into invoices, each batch in one transaction, while the nemesis strikes.
#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <set>
#include <string>

#include "tests/simulation/nemesis.hpp"
#include "tests/simulation/seeds.hpp"

namespace warren::test {
namespace {

// Keeps one worker on each node that serves. An invoice has the same body as its order.
class InvoicingWorkers {
 public:
  InvoicingWorkers(SimulatedCluster& cluster, std::uint64_t seed, QueueId orders, QueueId invoices)
      : cluster_(cluster), random_(seed), orders_(orders), invoices_(invoices) {}

  void run_for(Duration span) {
    for (const TimePoint end = cluster_.time().now() + span; cluster_.time().now() < end;) {
      tend(cluster_.nodes()[random_.below(cluster_.nodes().size())]);
      cluster_.run_for(random_.below(40'000) * 1us);
    }
  }

  void finish() {
    const auto idle = [](const auto& entry) { return !entry.second->open() || !entry.second->committing(); };
    cluster_.run_until([&] { return std::ranges::all_of(by_node_, idle); }, "every commit to be answered");
    for (const auto& [node, worker] : by_node_) worker->close();
  }

 private:
  void tend(SimulatedNode& node) {
    const auto found = by_node_.find(node.name());
    if (found == by_node_.end() || !found->second->open()) {
      if (node.serving()) start_worker(node);
      return;
    }
    Client& worker = *found->second;
    // As over AMQP, an error ends the channel.
    if (!worker.errors().empty() || node.stopping() || node.consensus().view()->service == cluster::Service::Out) {
      worker.close();
    } else if (node.serving() && !worker.committing() && worker.held_ids() > 0) {
      work(worker);
    }
  }

  void start_worker(SimulatedNode& node) {
    Client& worker = cluster_.connect(node);
    worker.use_transactions();
    worker.consume(orders_, 3);
    by_node_[node.name()] = &worker;
  }

  // Now and then a worker leaves without committing, and then neither its draft nor its acknowledgements may count.
  void work(Client& worker) {
    const std::size_t held = worker.held_ids();
    worker.settle(server::Disposition::Acknowledge, held);
    if (random_.one_in(12)) {
      worker.publish(invoices_, "draft");
      return worker.close();
    }
    const auto& received = worker.received();
    for (std::size_t i = received.size() - held; i < received.size(); ++i) worker.publish(invoices_, received[i].body);
    worker.commit();
  }

  SimulatedCluster& cluster_;
  Random random_;
  QueueId orders_;
  QueueId invoices_;
  std::map<std::string, Client*> by_node_;
};

std::set<std::string> drain_distinct(SimulatedCluster& cluster, QueueId queue) {
  const Bodies bodies = cluster.drain(queue).bodies();
  return {bodies.begin(), bodies.end()};
}

void run_transaction_chaos(std::uint64_t seed) {
  Random random(seed);
  SimulatedCluster cluster({.seed = seed, .loops = 1 + random.below(2), .audits_messages = false});
  cluster.set_policy(".", R"({"ha-mode": "all"})");
  const QueueId orders = cluster.declare_queue("orders");
  const QueueId invoices = cluster.declare_queue("invoices", {.node = "n2"});
  const Bodies placed = numbered("order", 600);
  cluster.publish(orders, placed);

  InvoicingWorkers workers(cluster, random.next(), orders, invoices);
  Nemesis nemesis(cluster, random.next(), {orders, invoices});
  for (const TimePoint end = cluster.time().now() + 5s; cluster.time().now() < end; nemesis.strike()) {
    workers.run_for(random.below(1200) * 1ms);
  }
  nemesis.relent();
  cluster.run_until_serving();
  workers.run_for(500ms);
  workers.finish();
  cluster.run_for(5s);

  const std::set<std::string> waiting = drain_distinct(cluster, orders);
  const std::set<std::string> invoiced = drain_distinct(cluster, invoices);
  CHECK_FALSE(invoiced.contains("draft"));
  Bodies lost;
  std::ranges::copy_if(placed, std::back_inserter(lost),
                       [&](const std::string& order) { return !waiting.contains(order) && !invoiced.contains(order); });
  CHECK(lost == Bodies{});

  // The ledger counts an invoice as confirmed when its commit was answered.
  for (const Entry& entry : cluster.ledger().entries()) {
    if (entry.queue != invoices || !entry.confirmed()) continue;
    CHECK_MESSAGE(invoiced.contains(entry.body), "the invoice for ", entry.body, " was committed, and is lost");
    CHECK_MESSAGE(!waiting.contains(entry.body), entry.body, " was acknowledged in a commit, and has come back");
  }
}

}  // namespace

TEST_CASE("transaction chaos: no order goes without its invoice, and a commit that was answered holds") {
  for_each_seed(40, run_transaction_chaos);
}

}  // namespace warren::test
