#include "tests/simulation/workload.hpp"

#include <algorithm>
#include <utility>

#include "base/log.hpp"

namespace warren::test {

Workload::Workload(SimulatedCluster& cluster, std::uint64_t seed, std::vector<QueueId> lasting,
                   std::vector<QueueId> others)
    : cluster_(cluster),
      random_(seed),
      lasting_(std::move(lasting)),
      queues_(std::move(others)),
      settle_one_in_(1 + random_.below(6)) {  // Slow consumers leave a backlog for catch-up and the segments.
  queues_.insert(queues_.end(), lasting_.begin(), lasting_.end());
  tick();
}

void Workload::tick() {
  if (!acting_) return;
  SimulatedNode& node = cluster_.nodes()[random_.below(cluster_.nodes().size())];
  Client*& client = clients_[node.name()];
  const bool open = client && client->open();
  if (open && (node.stopping() || node.consensus().view()->service == cluster::Service::Out)) {
    client->close();
  } else if (node.serving()) {
    if (!open) client = &cluster_.connect(node);
    act(*client);
  }
  cluster_.time().after(random_.below(40'000) * 1us, lifetime_.guard([this] { tick(); }));
}

void Workload::act(Client& client) {
  constexpr std::size_t most_unanswered = 40;
  if (client.unanswered() < most_unanswered && random_.one_in(2)) publish(client);
  if (random_.one_in(settle_one_in_)) {
    client.settle(random_.one_in(10) ? server::Disposition::Requeue : server::Disposition::Acknowledge,
                  1 + random_.below(6));
  }
  if (random_.one_in(client.consuming() ? 60 : 5)) client.consume(any_queue(), 1 + std::ssize(queues_));
  if (random_.one_in(40)) client.get(any_queue());
  if (random_.one_in(100)) declare(client.node());
  if (random_.one_in(200)) remove(client);
  if (random_.one_in(200)) client.close();
}

void Workload::publish(Client& client) {
  // A fan-out has the stores share its payloads.
  const std::vector<QueueId> targets = random_.one_in(6) ? queues_ : std::vector{any_queue()};
  for (std::uint64_t left = random_.one_in(8) ? 1 + random_.below(8) : 1; left > 0; --left) {
    const std::size_t bytes = random_.one_in(50) ? 5000 : 20 + random_.below(300);
    const std::string body = fmt::format("{:.<{}}", fmt::format("message {}", ++last_number_), bytes);
    const Persistence persistence = random_.one_in(5) ? Persistence::Transient : Persistence::Persistent;
    for (const QueueId queue : targets) client.publish(queue, body, persistence);
  }
}

void Workload::declare(SimulatedNode& node) {
  const server::DeclareQueue command{
      .vhost = "/", .name = fmt::format("passing {}", random_.below(3)), .durable = !random_.one_in(3)};
  node.metadata().submit(command, {}, node.management(),
                         lifetime_.guard([this](const Result<server::Outcome>& outcome) {
                           if (!outcome || !acting_ || std::ranges::count(queues_, outcome->queue) > 0) return;
                           check_everywhere(outcome->queue, true);
                           queues_.push_back(outcome->queue);
                           passing_.push_back(outcome->queue);
                         }));
}

void Workload::remove(Client& client) {
  if (passing_.empty()) return;
  const QueueId queue = passing_[random_.below(passing_.size())];
  auto removed = lifetime_.guard([this, queue](const Result<std::uint64_t>& count) {
    if (!count || !acting_) return;
    check_everywhere(queue, false);
    std::erase(queues_, queue);
    std::erase(passing_, queue);
  });
  client.with_gateway(
      [queue, removed](server::Gateway& gateway, server::ClientId id) { gateway.remove(id, queue, {}, removed); });
}

// Promise 5.
void Workload::check_everywhere(QueueId queue, bool exists) {
  if (exists && cluster_.ledger().is_deleted(queue)) return;
  for (const SimulatedNode& node : cluster_.nodes()) {
    if (!node.serving() || (node.metadata().read()->queue(queue) != nullptr) == exists) continue;
    cluster_.ledger().broken(fmt::format("{} serves without knowing that queue {} was {}", node.name(), queue.value(),
                                         exists ? "declared" : "deleted"));
  }
}

void Workload::finish() {
  acting_ = false;
  const auto answered = [](const auto& entry) {
    return !entry.second || !entry.second->open() || entry.second->unanswered() == 0;
  };
  cluster_.run_until([&] { return std::ranges::all_of(clients_, answered); }, "every publish to be answered");
  check_answers();
  for (const auto& [node, client] : clients_) {
    if (client) client->close();
  }
}

// Promise 4: a failover is no reason to refuse a publish or to cancel a consumer.
void Workload::check_answers() {
  const auto lasts = [this](QueueId queue) { return std::ranges::count(lasting_, queue) > 0; };
  for (const Entry& entry : cluster_.ledger().entries()) {
    if (lasts(entry.queue) && entry.outcome && !entry.confirmed() && entry.answered_at - entry.published_at < 1s) {
      cluster_.ledger().broken(fmt::format("'{}' was refused without waiting for a master", entry.label()));
    }
  }
  for (const auto& [node, client] : clients_) {
    if (client && std::ranges::any_of(client->cancelled(), lasts)) {
      cluster_.ledger().broken(fmt::format("a consumer on {} was cancelled", node));
    }
  }
}

}  // namespace warren::test
