// The state of each message at a queue's master: ready, delivered and unacknowledged, waiting out a retry delay, or
// being dead-lettered. Who holds a message is not replicated. After a failover each origin says what its consumers
// hold, and all other messages are ready.
#pragma once

#include <map>
#include <optional>
#include <utility>

#include "server/queue/forwarding/forwarder.hpp"
#include "server/queue/master/takeover_state.hpp"
#include "server/queue/message_id_map.hpp"
#include "server/queue/messages/account_keeper.hpp"
#include "server/queue/messages/backlog.hpp"
#include "server/queue/messages/backup_source.hpp"
#include "server/queue/messages/delayed_messages.hpp"
#include "server/queue/messages/message_clock.hpp"
#include "server/queue/messages/message_totals.hpp"
#include "server/queue/queue_report.hpp"

namespace warren::server {

class QueueMessages {
 public:
  // `queue` refers to the owner's pointer, which is replaced as the catalog changes. `wake` is called when a read or a
  // timer has finished, and asks the owner to deliver and apply the limits again. What concerns the messages is moved
  // out of `takeover`.
  QueueMessages(LoopContext& context, Gateway& gateway, const QueuePtr& queue, cluster::Replica& replica,
                cluster::Master& master, TakeoverState& takeover, const Task& wake);

  // Whether the message repeats a recent deduplication id, and so is to be confirmed and dropped. For a message that is
  // accepted instead, admit() remembers the id.
  bool is_duplicate(const cluster::Message& message);
  void admit(cluster::Message& message);

  // Each accounts for a publish that is not admitted. A refused one is dead-lettered under reject-publish-dlx.
  void drop_duplicate();
  void drop_refused(const cluster::Message& message);

  // Prepares a message from a backup for append(). A backup has the unacknowledged messages too,
  // so it can leave a queue over its limit. Nothing is dropped for that until another publish or a new limit comes.
  void backdate(cluster::Message& message, Milliseconds age);
  void set_hold(Hold hold);
  bool is_on_hold() const { return hold_timer_.pending(); }

  // Appends and replicates admitted messages. The caller passes the result to on_committed() once they have committed.
  MessageTotals append(cluster::Messages messages);
  void on_committed(MessageTotals totals);

  // Removes the messages that a committed one has replaced, or that a committed ClientStateRecord acknowledges. Call it
  // before delivering.
  void remove_superseded();

  // The next message to deliver. Expired messages in front of it are dead-lettered first. Null if there is none, or
  // while it is being read from disk.
  const cluster::Message* next(WallTime now);
  bool has_committed() const { return retries_.size() < most_retries && backlog_.has_any_through(master_.committed()); }
  Delivery as_delivery(const cluster::Message& message) const;
  Delivery deliver_one(const cluster::Message& message, cluster::OriginId holder);

  // After deliver_one(), takes as many more as the credit allows, for as long as their ids are consecutive and they are
  // in memory.
  std::vector<Delivery> deliver_run(Credit credit, cluster::OriginId holder, WallTime now);

  // Applies TTLs and length limits. Call it after delivering, since a newly committed message that a consumer can take
  // at once neither expires nor counts towards the length.
  void enforce_limits(WallTime now);

  // So many messages have expired or overflowed at once that the rest wait for the loop's next turn. Meanwhile nothing
  // is delivered, and the counts are too high.
  bool is_shedding() const { return shed_ >= most_shed_at_once; }

  void settle(const Settles& settles, cluster::OriginId holder);

  // Records that the origin holds exactly `held`. Those that are ready become its own. Any others that it held become
  // ready again, which does not count as a delivery, since no consumer gave them back.
  void set_held(cluster::OriginId holder, const std::vector<MessageRef>& held, const Settles& settles);

  std::uint64_t purge();

  // Reads some of the ready messages above `after` and up to `last`, in id order, and changes nothing. Also gives
  // the id to go on from, if there may be more. A `priority` leaves out the messages of every other.
  using OnRead = std::function<void(const cluster::Messages&, std::optional<cluster::MessageId> next)>;
  void read_ready(cluster::MessageId after, cluster::MessageId last, std::uint64_t most, OnRead done,
                  std::optional<std::uint8_t> priority = {});

  // The same for the messages that a search finds, of which a queue that does not keep last values has none.
  void read_last_values(const KeySearch& search, std::function<void(BrowsedPage)> done);

  void write_client_state(const ClientStateRecord& record);
  const ClientState* client_state() const { return client_state_.get(); }  // Null if none was ever written.

  // Keeps a ready message from consumers while a move job sends it on, until it is removed or put back. That does
  // not count as a delivery.
  void reserve(const cluster::Message& message);
  void remove_moved(const cluster::IdRanges& ids) { remove_held(ids, ExitCause::Moved); }
  void put_back(cluster::MessageId id);

  BackupSource& backups() { return backups_; }
  bool is_being_backed_up() const { return backups_.is_watched(); }
  BackupPage as_backup_page(BackupSource::Answer answer) const;

  // All that a client could still be given, or has been and not settled.
  std::uint64_t count_held();

  bool has_received_any() const { return account_.account().received > 0; }
  bool holds_undelivered() const { return backlog_.size() > 0 || !retries_.empty() || !forwarder_.idle(); }

  // Whether deleting the queue now could lose a message that is due to be dead-lettered.
  bool owes_dead_letters() const;

  MessageTotals ready() const;
  MessageTotals ready_and_uncommitted() const;
  cluster::MessageId delivered_through() const { return delivered_through_; }
  Forwarder& forwarder() { return forwarder_; }
  QueueCounters& counters() { return counters_; }
  void describe(QueueReport& report);

 private:
  // Each message that waits out a retry delay costs memory, so deliveries stop while this many do.
  static constexpr std::size_t most_retries = 100'000;

  static constexpr std::uint32_t most_shed_at_once = 32'768;

  struct Unacked {
    cluster::OriginId holder;
    std::uint32_t body_bytes = 0;
    std::uint8_t priority = 0;
  };
  struct Retry {
    cluster::MessageId id;
    Unacked message;
  };

  using LengthLimits = std::pair<std::optional<std::uint64_t>, std::optional<std::uint64_t>>;
  LengthLimits length_limits() const { return {queue_->settings->max_length, queue_->settings->max_length_bytes}; }

  std::optional<WallTime> expiry_of(const cluster::Message& message) const;
  bool has_expired(const cluster::Message& message, WallTime now) const;
  void expire(WallTime now);
  void trim();
  void dead_letter_ready(const cluster::Message& message, DeathReason reason);
  void dead_letter(MessageRef message, DeathReason reason);
  void mark_unacked(MessageRef message, cluster::OriginId holder);
  void remove_held(const cluster::IdRanges& ids, ExitCause cause);
  std::optional<Unacked> take_unacked(cluster::MessageId id, cluster::OriginId holder);
  void requeue(cluster::MessageId id, const Unacked& message);
  void make_ready_again(cluster::MessageId id, const Unacked& message);
  void delay(cluster::MessageId id, const Unacked& message, Milliseconds span);
  void resume_retries();
  void release_retries();
  void forget(cluster::MessageId id);
  void describe_account(QueueReport& report) const;

  Executor& executor_;
  Taps& taps_;
  MessageClock clock_;
  const QueuePtr& queue_;
  cluster::Replica& replica_;
  cluster::Master& master_;
  Task wake_;
  Backlog backlog_;
  AccountKeeper account_;
  BackupSource backups_;
  Forwarder forwarder_;
  std::unique_ptr<DedupWindow> window_;        // Null until it is needed.
  std::unique_ptr<ClientState> client_state_;  // The same.
  std::unique_ptr<LastValues> last_values_;    // Null unless the queue keeps last values.
  std::unique_ptr<DelayedMessages> delayed_;   // Takes the backlog's place in a delayed exchange's own queue.

  MessageIdMap<Unacked> unacked_;
  std::uint64_t unacked_bytes_ = 0;
  std::multimap<TimePoint, Retry> retries_;
  std::uint64_t retry_bytes_ = 0;
  MessageTotals uncommitted_;

  cluster::IdSet requeued_;
  RequeueLog requeues_;
  cluster::MessageId delivered_through_;
  cluster::MessageId expirable_through_;
  // Whether next() must apply the length limit, because a requeue has made the queue longer or shedding was cut short.
  bool must_trim_first_ = false;
  std::uint32_t shed_ = 0;  // Ready messages that were dead-lettered since the limits were last applied in full.
  std::optional<LengthLimits> restored_under_;  // Set while the latest message is one from a backup.

  QueueCounters counters_;  // Those that count exits are filled in from the account.
  std::optional<WallTime> next_expiry_;
  Timer expiry_timer_;
  Timer retry_timer_;
  Timer trim_timer_;
  Timer hold_timer_;
  Lifetime lifetime_;
};

}  // namespace warren::server
