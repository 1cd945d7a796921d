// The Gateway of one event loop: a link for each queue that its clients use, made on demand and dropped when idle.
#pragma once

#include <map>
#include <memory>

#include "server/catalog/changes.hpp"
#include "server/catalog/commands.hpp"
#include "server/queue/link/link_pacer.hpp"
#include "server/queue/link/queue_link.hpp"
#include "server/queue/live/live_topics.hpp"

namespace warren::server {

class LinkGateway final : public Gateway {
 public:
  LinkGateway(LoopContext& context, cluster::OriginId origin, live::LiveTopics& live_topics,
              std::size_t queues_per_slice);

  ClientId attach(QueueClient& client) override;
  void detach(ClientId client) override;
  void publish(ClientId client, QueueId queue, Publication publication, std::uint64_t token) override;
  ConsumerId consume(ClientId client, QueueId queue, ConsumerOptions options, Completion<> done) override;
  void grant(ConsumerId consumer, Credit credit) override;
  void set_on_demand(ConsumerId consumer, bool on_demand) override;
  void cancel(ConsumerId consumer, Completion<> done) override;
  void cancel_in_turn(ConsumerId consumer, Completion<> done) override;
  void get(ClientId client, QueueId queue, Completion<Fetched> done) override;
  void settle(QueueId queue, cluster::MessageId message, Disposition disposition) override;
  void sync_settles(ClientId client, QueueId queue, Completion<> done) override;
  void count(ClientId client, QueueId queue, Completion<QueueCounts> done) override;
  void has_demand(ClientId client, QueueId queue, Completion<bool> done) override;
  void browse(ClientId client, QueueId queue, BrowseRequest request, Completion<BrowsedPage> done) override;
  void back_up(ClientId client, QueueId queue, BackupRequest request, Completion<BackupPage> done) override;
  void restore(ClientId client, QueueId queue, Publication publication, Milliseconds age) override;
  void hold(ClientId client, QueueId queue, Hold hold, Completion<std::uint64_t> done) override;
  void read_client_state(ClientId client, QueueId queue, Completion<std::string> done) override;
  void write_client_state(ClientId client, QueueId queue, ClientStateRecord state, Completion<> done) override;
  void purge(ClientId client, QueueId queue, Completion<std::uint64_t> done) override;
  void remove(ClientId client, QueueId queue, DeleteConditions conditions, Completion<std::uint64_t> done) override;
  void forget_position(ClientId client, QueueId stream, std::string name, Completion<> done) override;
  bool publish_live(std::string_view vhost, const Bytes& payload) override {
    return live_topics_.publish(vhost, payload);
  }
  ReplyAddress reply_address(ClientId client) const override;
  void reply(const ReplyAddress& to, Bytes payload) override;

  void on(QueueId queue, ToLink update);
  void on(QueueId stream, StreamPage page);
  void on(const DirectReply& reply);
  void on_changes(const Changes& changes);
  void on_view();
  void on_connection_reset(NodeId peer);

 private:
  struct ConsumerHome {
    ClientId client;
    QueueId queue;
  };

  // The link, once it has been given the work that was postponed for it.
  QueueLink& link_to(QueueId queue) { return is_last_link(queue) ? *last_link_.second : find_link(queue); }
  bool is_last_link(QueueId queue) const { return last_link_.second && last_link_.first == queue; }
  QueueLink& find_link(QueueId queue);
  QueueLink* existing_link(QueueId queue);
  template <class Work>
  void in_turn(ClientId client, QueueId queue, Work work);
  template <class Work>
  void in_turn_for(ConsumerId consumer, Work work);
  void reopen_in_turn(QueueId queue, QueueLink& link);
  void ask_masters_to_wait();
  void send_cancel(command::Cancel request, Completion<> done);
  cluster::Sequence next_sequence() { return last_sequence_ = last_sequence_.next(); }
  void use_cluster_time(StreamStart& start) const;
  Actor actor_of(ClientId client) const;
  QueuePtr record_of(QueueId queue) const;
  QueueLink::OnAnswer auditing(Command entry, ClientId client, QueueLink::OnAnswer complete);
  template <class T, class Extract>
  QueueLink::OnAnswer completing(ClientId client, Completion<T> done, Extract extract);

  LinkParts parts_;
  live::LiveTopics& live_topics_;
  std::map<QueueId, QueueLink> links_;
  std::pair<QueueId, QueueLink*> last_link_;  // Most batches are for one queue. It has no postponed work.
  LinkPacer pacer_;
  std::size_t reopenings_due_ = 0;
  Timer reopening_timer_;
  std::map<ConsumerId, ConsumerHome> consumers_;
  ClientId last_client_;
  ConsumerId last_consumer_;
  cluster::Sequence last_sequence_;
  Lifetime lifetime_;
};

}  // namespace warren::server
