// What surrounds the session layer, reduced to what a test can set and look at.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/network.hpp"
#include "server/catalog/metadata.hpp"
#include "server/queue/gateway.hpp"
#include "server/queue/node_rpc.hpp"

namespace warren::test {

// A cluster of one that applies each command at once.
class LoneConsensus final : public cluster::Consensus, private cluster::RowWriter {
 public:
  explicit LoneConsensus(server::Metadata& metadata) : metadata_(metadata) {
    const cluster::Member self{NodeId(1), "n1", {}, BootId(1), ReplicaId(1), true};
    state = {.self = self.id, .boot = self.boot, .members = {{self, true, true}}, .service = cluster::Service::Serving};
    metadata.attach(*this);
    metadata.apply_members({self}, {}, *this);
  }

  void submit(std::string command, cluster::AnswerWhen, Completion<std::string> done) override {
    done(metadata_.apply(command, {}, *this));
  }
  cluster::ClusterViewPtr view() const override { return std::make_shared<cluster::ClusterView>(state); }
  bool serving(TimePoint) const override { return state.service == cluster::Service::Serving; }
  void set_draining(NodeId, bool, Completion<>) override {}
  void remove_member(NodeId, cluster::OnLoss, Completion<>) override {}
  void report_store_trouble(bool) override {}
  void report_generation(std::uint64_t /*generation*/) override {}
  void prepare_to_stop(Completion<>) override {}

  cluster::ClusterView state;

 private:
  void put(std::size_t, cluster::Row) override {}
  void erase(std::size_t, cluster::Row) override {}

  server::Metadata& metadata_;
};

class NoRpc final : public server::NodeRpc {
  void serve(std::string, Executor&, Handler) override {}
  void call(NodeId, std::string, std::string, Duration, Executor&, Completion<std::string>) override {}
  void reject(NodeId, std::string) override {}
};

// Queues that answer a publish or a count only when the test says so.
class ManualGateway final : public server::Gateway {
 public:
  struct Publish {
    server::ClientId client;
    std::uint64_t token = 0;
    server::Publication publication;
  };
  struct Attached {
    server::ClientId client;
    QueueId queue;
    server::Credit credit;
  };

  explicit ManualGateway(Executor& executor) : executor_(executor) {}

  void commit_all() {
    for (const Publish& each : std::exchange(unanswered, {})) {
      if (clients.contains(each.client)) clients[each.client]->on_published({&each.token, 1}, {});
    }
  }

  // Sends as many as the consumer's credit allows, and returns how many that was.
  int deliver(std::uint64_t consumer, int most, std::size_t body_bytes = 1) {
    Attached& to = consumers.at(server::ConsumerId(consumer));
    const Bytes payload = server::Envelope{"", "q", {"\0\0", 2}, std::string(body_bytes, 'x')}.pack();
    std::vector<server::Delivery> batch;
    for (; most > 0 && to.credit.messages > 0 && to.credit.bytes > 0; --most, --to.credit.messages) {
      batch.push_back({.id = {Epoch(1), ++last_id_}, .payload = payload});
      to.credit.bytes -= batch.back().cost();
    }
    const server::DeliveryOutcome outcome =
        clients.at(to.client)->on_deliveries(to.queue, server::ConsumerId(consumer), batch);
    if (outcome != server::DeliveryOutcome::Held) {
      settles.insert(settles.end(), batch.size(),
                     outcome == server::DeliveryOutcome::Consumed ? server::Disposition::Acknowledge
                                                                  : server::Disposition::Decline);
    }
    return static_cast<int>(batch.size());
  }

  std::map<server::ClientId, server::QueueClient*> clients;
  std::vector<Publish> unanswered;
  std::vector<Completion<server::QueueCounts>> counts;
  std::map<server::ConsumerId, Attached> consumers;  // Numbered from 1.
  std::vector<server::Disposition> settles;

 private:
  server::ClientId attach(server::QueueClient& client) override {
    return clients.emplace(server::ClientId(++last_id_), &client).first->first;
  }
  void detach(server::ClientId client) override { clients.erase(client); }
  void publish(server::ClientId client, QueueId, server::Publication publication, std::uint64_t token) override {
    unanswered.push_back({client, token, std::move(publication)});
  }
  server::ConsumerId consume(server::ClientId client, QueueId queue, server::ConsumerOptions options,
                             Completion<> done) override {
    succeed(done);
    const server::ConsumerId id(consumers.size() + 1);
    consumers[id] = {client, queue, options.credit};
    return id;
  }
  void grant(server::ConsumerId consumer, server::Credit credit) override {
    consumers.at(consumer).credit.messages += credit.messages;
    consumers.at(consumer).credit.bytes += credit.bytes;
  }
  void cancel(server::ConsumerId, Completion<> done) override { succeed(done); }
  void cancel_in_turn(server::ConsumerId, Completion<> done) override { succeed(done); }
  void settle(QueueId, cluster::MessageId, server::Disposition disposition) override { settles.push_back(disposition); }
  void sync_settles(server::ClientId, QueueId, Completion<> done) override { succeed(done); }
  void count(server::ClientId, QueueId, Completion<server::QueueCounts> done) override { counts.push_back(done); }
  void set_on_demand(server::ConsumerId, bool) override {}
  void get(server::ClientId, QueueId, Completion<server::Fetched>) override {}
  void has_demand(server::ClientId, QueueId, Completion<bool>) override {}
  void read_client_state(server::ClientId, QueueId, Completion<std::string>) override {}
  void write_client_state(server::ClientId, QueueId, server::ClientStateRecord, Completion<>) override {}
  bool publish_live(std::string_view, const Bytes&) override { return false; }
  void browse(server::ClientId, QueueId, server::BrowseRequest, Completion<server::BrowsedPage>) override {}
  void back_up(server::ClientId, QueueId, server::BackupRequest, Completion<server::BackupPage>) override {}
  void restore(server::ClientId, QueueId, server::Publication, Milliseconds) override {}
  void hold(server::ClientId, QueueId, server::Hold, Completion<std::uint64_t>) override {}
  void purge(server::ClientId, QueueId, Completion<std::uint64_t>) override {}
  void remove(server::ClientId, QueueId, server::DeleteConditions, Completion<std::uint64_t>) override {}
  void forget_position(server::ClientId, QueueId, std::string, Completion<>) override {}
  server::ReplyAddress reply_address(server::ClientId) const override { return {}; }
  void reply(const server::ReplyAddress&, Bytes) override {}

  void succeed(const Completion<>& done) {
    executor_.post([done] { done({}); });
  }

  Executor& executor_;
  std::uint64_t last_id_ = 0;
};

}  // namespace warren::test
