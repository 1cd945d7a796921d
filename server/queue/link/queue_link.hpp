// One event loop's connection to one queue, shared by all the loop's clients. It keeps whatever a master has not
// finished with: publishes, commands, consumers, delivered messages and recent settles. That is all it takes to open a
// session with the next master, which is how clients ride through a failover.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "server/catalog/queue.hpp"
#include "server/queue/link/publish_batcher.hpp"
#include "server/queue/link/stream_readers.hpp"
#include "server/queue/link/unanswered_publishes.hpp"
#include "server/queue/loop_context.hpp"
#include "server/queue/message_id_map.hpp"

namespace warren::server {

class QueueLink {
 public:
  using OnAnswer = std::function<void(event::Answered)>;

  // `queue` is null if it does not exist.
  QueueLink(LinkParts& parts, QueueId id, QueuePtr queue);

  void publish(ClientId client, cluster::Sequence sequence, Publication&& publication, std::uint64_t token) {
    publishes_.add(client, sequence, std::move(publication), token);
    flush_.request();
  }
  void set_age(cluster::Sequence sequence, Milliseconds age) { publishes_.set_age(sequence, age); }
  void settle(cluster::MessageId message, Disposition disposition);
  void consume(ClientId client, const ConsumerState& consumer, OnAnswer done);
  void grant(ConsumerId consumer, Credit credit);
  void set_on_demand(ConsumerId consumer, bool on_demand);
  void cancel(command::Cancel request, OnAnswer done);

  // Name a `client` if the command is of no use once that client has gone. It is then not kept for a later master.
  void ask(decltype(QueueCommand::action) action, OnAnswer done, ClientId client = {});

  // Whether there is a master to ask, as far as this node can tell.
  bool has_master() const;
  Epoch epoch() const { return epoch_; }  // The epoch of the master that it last spoke to.

  bool awaits_answer() const { return state_ == State::Opening || (state_ == State::Open && has_requests()); }

  // The one that has waited longest for an answer, or else a consumer. There may be none.
  ClientId main_client() const;

  void on(ToLink update);
  void on(StreamPage page);
  void on_catalog_replaced(QueuePtr queue);

  // These three say whether the link is closed now, in which case the caller must have it reopen().
  bool close_if_moved(QueuePtr queue);
  bool close_if_no_master();
  bool close_if_served_by(NodeId peer);
  void reopen() { flush_.request(); }

 private:
  enum class State { Closed, Opening, Open, Suspended };

  struct Consumer {
    ClientId client;
    ConsumerState state;
    Epoch attached_in;      // Zero until the master has accepted it.
    bool declined = false;  // Its client has turned down a delivery, which was then requeued.

    // Changes wait here while the master cannot be told, so that any number of them takes no more memory than one.
    Credit unsent_credit;
    bool wants_on_demand = false;
    bool switch_unsent = false;
    int switches_unanswered = 0;
  };
  struct PendingCommand {
    QueueCommand command;
    OnAnswer done;
    TimePoint asked_at;
    ClientId client;
  };
  struct SentSettles {
    SettleCount count;
    cluster::IdRanges acknowledged;
    std::vector<MessageRef> rejected;
  };

  bool has_requests() const { return !publishes_.empty() || !commands_.empty(); }
  StreamReaders& readers();
  StreamReader* reader_of(ConsumerId consumer) { return readers_ ? readers_->find(consumer) : nullptr; }
  bool can_send_changes(const Consumer& consumer) const;
  void send_changes(Consumer& consumer);
  bool restart_if_closing_clients();

  void flush();
  void send_commands();
  void send(std::optional<QueueCommand> command);
  void send_to_master(decltype(ToQueue::body) body);
  void keep_settles();
  cluster::IdRanges& unsent_declines();
  void open();
  void close();
  void tick();
  std::optional<Error> permanent_absence() const;
  void give_up(const Error& error);
  PublishOutcome outcome_after_deletion() const;
  void drop_useless_commands();
  void fail_commands(const Error& error, TimePoint asked_before);
  void end_consumers(const std::function<bool(const Consumer&)>& which);
  void forget_consumer(ConsumerId id);

  void on(const event::Opened& opened);
  void on(const event::Published& published);
  void on(const event::Rewind& rewind);
  void on(const event::Delivered& delivered, std::span<Delivery> deliveries);
  void on(event::Answered& answered);
  void on(const event::Cancelled& cancelled);
  void on(const event::Waiting& waiting);
  void on(const event::CreditReturned& returned);
  void on(const event::Suspended& suspended);
  void on(const event::Ended& ended);
  void on(const event::Readable& readable);
  QueueClient* charge(ConsumerId consumer, Credit used);
  void answer_publishes(cluster::Sequence through, PublishOutcome outcome);

  LinkParts& parts_;
  LoopContext& context_;
  QueueId id_;
  QueuePtr queue_;
  std::string description_;  // How errors name the queue, even once it is gone.
  // The queue was missing from a snapshot of the catalog, so it is not known how it went.
  bool deleted_unseen_ = false;

  State state_ = State::Closed;
  SessionId session_;
  Epoch epoch_;
  NodeId master_;
  Requests unsent_;
  std::vector<MessageRef> unsent_rejects_;

  UnansweredPublishes publishes_;
  std::map<CommandId, PendingCommand> commands_;
  CommandId last_command_;
  CommandId last_sent_command_;
  std::map<ConsumerId, Consumer> consumers_;
  MessageIdMap<std::uint32_t> held_;  // With their body_bytes.
  // Only for a stream. Its consumers' credit and deliveries are kept here, and its master knows nothing of them.
  std::unique_ptr<StreamReaders> readers_;
  std::vector<SentSettles> sent_settles_;
  SettleCount settle_count_;

  int ticks_in_state_ = 0;
  int ticks_without_session_ = 0;
  int idle_ticks_ = 0;
  Deferred flush_;
  PublishBatcher batcher_;
  Timer tick_;
};

}  // namespace warren::server
