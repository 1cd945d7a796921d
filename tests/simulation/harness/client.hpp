// A channel on one event loop of one node. It talks to the real gateway and tells the ledger all that it hears.
// Like a socket's input, each call takes effect when the loop next runs.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "server/queue/gateway.hpp"
#include "tests/simulation/harness/simulated_node.hpp"

namespace warren::test {

using Bodies = std::vector<std::string>;

struct Received {
  QueueId queue;
  server::ConsumerId consumer;  // Zero after a get.
  std::string body;
  server::Delivery delivery;
};

class Client final : public server::QueueClient {
 public:
  Client(SimulatedNode& node, std::size_t loop, Ledger& ledger);

  Ticket publish(QueueId queue, std::string_view body, Persistence persistence = Persistence::Persistent);
  Ticket publish(QueueId queue, server::Publication publication);

  // Settling a message gives its credit back.
  void consume(QueueId queue, std::int64_t prefetch = server::Credit::unlimited, server::ConsumerOptions options = {});
  void get(QueueId queue);

  // The oldest `count` of what it holds.
  void settle(server::Disposition disposition, std::size_t count = SIZE_MAX);
  void acknowledge_all() { settle(server::Disposition::Acknowledge); }

  // Requeues what it holds.
  void close();

  // For the requests that have no verb above.
  void with_gateway(std::function<void(server::Gateway&, server::ClientId)> request);

  bool open() const { return !closed_ && !life_.expired(); }
  SimulatedNode& node() const { return node_; }
  const std::vector<Received>& received() const { return received_; }
  Bodies bodies() const;
  Bodies redelivered() const;
  std::size_t holding() const { return received_.size() - settled_; }
  std::size_t unanswered() const { return unanswered_; }
  bool consuming() const { return !consumers_.empty(); }
  const std::vector<QueueId>& cancelled() const { return cancelled_; }
  const std::vector<Error>& errors() const { return errors_; }

 private:
  void on_published(std::span<const std::uint64_t> tokens, server::PublishOutcome outcome) override;
  server::Reception on_deliveries(QueueId queue, server::ConsumerId consumer,
                                  std::span<server::Delivery> deliveries) override;
  void on_cancelled(server::ConsumerId consumer) override;
  void receive(QueueId queue, server::ConsumerId consumer, const server::Delivery& delivery);
  void settle_now(server::Gateway& gateway, server::Disposition disposition, std::size_t count);

  SimulatedNode& node_;
  std::size_t loop_;
  Ledger& ledger_;
  std::weak_ptr<const void> life_;
  PublisherId publisher_;
  server::ClientId id_;
  bool closed_ = false;
  std::size_t unanswered_ = 0;
  std::vector<Received> received_;
  std::size_t settled_ = 0;
  std::map<server::ConsumerId, QueueId> consumers_;
  std::vector<QueueId> cancelled_;
  std::vector<Error> errors_;
};

}  // namespace warren::test
