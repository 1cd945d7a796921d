// A channel on one event loop of one node. It drives the real session layer, as a protocol does, and tells the ledger
// all that it hears. Like a socket's input, each call takes effect when the loop next runs.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/session/channel.hpp"
#include "tests/simulation/harness/simulated_node.hpp"

namespace warren::test {

using Bodies = std::vector<std::string>;

struct Received {
  QueueId queue;
  server::ConsumerId consumer;  // Zero after a get.
  std::uint64_t tag = 0;
  std::string body;
  server::Delivery delivery;
};

class Client final : private server::session::ChannelHandler {
 public:
  Client(SimulatedNode& node, std::size_t loop, Ledger& ledger);

  Ticket publish(QueueId queue, std::string_view body, Persistence persistence = Persistence::Persistent);
  Ticket publish(QueueId queue, server::Publication publication);

  // The ledger hears of it if the consumer is ever sent more than its prefetch. With a prefetch of zero the client
  // stops reading, and is sent nothing.
  void consume(QueueId queue, std::int64_t prefetch = server::Credit::unlimited, server::ConsumerOptions options = {});
  void read_stream(QueueId stream, std::uint16_t prefetch, std::string_view arguments);  // The consumer's, in JSON.
  void get(QueueId queue);

  // The oldest `count` of what it holds.
  void settle(server::Disposition disposition, std::size_t count = SIZE_MAX);
  void settle_together(server::Disposition disposition, std::size_t count);  // In one request.
  void acknowledge_all() { settle(server::Disposition::Acknowledge); }

  // Call it first. Publishes and settles then take effect at commit(), and publishes are answered when that ends.
  void use_transactions();
  void commit();
  bool committing() const { return committing_; }

  // Requeues what it holds.
  void close();

  // For the requests that have no verb above.
  void with_channel(std::function<Result<>(server::session::Channel&)> request);
  void with_gateway(std::function<void(server::Gateway&, server::ClientId)> request);

  bool open() const { return !closed_ && !life_.expired(); }
  std::size_t loop() const { return loop_; }
  SimulatedNode& node() const { return node_; }
  const std::vector<Received>& received() const { return received_; }
  Bodies bodies() const;
  Bodies redelivered() const;
  std::size_t held_ids() const { return received_.size() - settled_; }
  std::size_t unanswered() const { return unanswered_; }
  bool consuming() const { return !consumers_.empty(); }
  const std::vector<QueueId>& cancelled() const { return cancelled_; }
  const std::vector<Error>& errors() const { return errors_; }

 private:
  struct Attachment;

  void request_end_of_batch() override;
  void on_error(const Error& error) override;
  void on_confirms(std::span<const server::session::Confirm> confirms) override;
  void on_deliveries(const server::session::Consumer& consumer, std::uint64_t first_tag,
                     std::span<server::Delivery> deliveries) override;
  void on_cancelled(const server::session::Consumer& consumer) override;
  bool client_keeps_up() override { return reading_; }

  Result<std::string> name_of(QueueId queue) const;
  Result<> publish_now(server::session::Channel& channel, QueueId queue, Ticket ticket,
                       const server::Publication& publication);
  void answer(Ticket ticket, server::PublishOutcome outcome);
  void end_commit(server::PublishOutcome outcome);
  void receive(Received message);
  std::uint64_t note_settle_of_oldest(server::Disposition disposition);

  SimulatedNode& node_;
  std::size_t loop_;
  Ledger& ledger_;
  std::weak_ptr<const void> life_;
  PublisherId publisher_;
  Attachment* attachment_ = nullptr;  // The node owns it, so that it ends with the process.
  bool closed_ = false;
  bool reading_ = true;
  std::size_t unanswered_ = 0;
  std::vector<Received> received_;
  std::size_t settled_ = 0;
  std::uint64_t last_publish_tag_ = 0;
  std::map<std::uint64_t, Ticket> unconfirmed_;  // By tag.
  bool committing_ = false;
  std::map<std::string, QueueId> consumers_;  // By tag.
  std::map<server::ConsumerId, std::size_t> held_by_consumer_;
  std::vector<QueueId> cancelled_;
  std::vector<Error> errors_;
};

}  // namespace warren::test
