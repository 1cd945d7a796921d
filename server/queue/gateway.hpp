// How a channel talks to queues, wherever their masters are. There is one gateway on each event loop. Calls are
// gathered into batches, reach each queue in the order in which they were made, and ride through failovers.
// Nothing is called back from inside a call.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/feature_level.hpp"
#include "base/result.hpp"
#include "cluster/storage/message.hpp"
#include "server/catalog/actor.hpp"
#include "server/catalog/move_job.hpp"
#include "server/message/envelope.hpp"
#include "server/queue/consumer_key.hpp"
#include "server/queue/stream_protocol.hpp"

namespace warren::server {

using ClientId = Tagged<struct ClientTag>;

struct Delivery {
  static constexpr std::int64_t least_cost = 64;

  cluster::MessageId id;  // What it is settled by. For a stream that is its reader's number and its offset.
  std::uint32_t body_bytes = 0;
  std::uint32_t delivery_count = 0;  // Earlier deliveries, at least. Zero unless the queue counts them.
  bool redelivered = false;
  Bytes payload;

  // What it takes from its consumer's byte credit.
  std::int64_t cost() const { return static_cast<std::int64_t>(payload.size()) + least_cost; }
  void fields(auto& visit) { visit(id, body_bytes, delivery_count, redelivered, payload); }
};

// A consumer is sent a message while both counts are above zero. Messages carry its prefetch; bytes keep a consumer
// that does not read from filling memory.
struct Credit {
  static constexpr std::int64_t unlimited = std::int64_t{1} << 60;

  std::int64_t messages = 0;
  std::int64_t bytes = 0;

  void fields(auto& visit) { visit(messages, bytes); }
};

inline Credit cost_of(std::span<const Delivery> deliveries) {
  Credit cost{.messages = std::ssize(deliveries)};
  for (const Delivery& delivery : deliveries) cost.bytes += delivery.cost();
  return cost;
}

struct ConsumerOptions {
  Credit credit;
  std::int32_t priority = 0;
  bool exclusive = false;
  bool cancel_on_failover = false;

  // For a prefetch that several consumers share. The queue says when it has messages (on_waiting), and gives back
  // at once the message credit that it cannot use (on_credit_returned).
  bool on_demand = false;

  std::string tag;  // Set only for a stream or a queue with a single active consumer, whose reports name consumers.
  std::optional<StreamOptions> stream;  // Set if, and only if, the queue is a stream.

  void fields(auto& visit) {
    visit(credit, priority, exclusive, cancel_on_failover, on_demand);
    visit.added(level_2, "tag", tag);
    visit.added(level_2, "stream", stream);
  }
};

enum class PublishOutcome : std::uint8_t {
  Committed,  // Also when the queue was deleted meanwhile.
  Refused,    // The queue is full, or has no master.
  Duplicate,  // The queue dropped it, having committed one with the same id. It is confirmed like any other.
};
constexpr auto last_values(PublishOutcome /*any*/) {
  return std::array{PublishOutcome::Refused, PublishOutcome::Duplicate};
}

enum class Disposition : std::uint8_t {
  Acknowledge,
  Requeue,
  Reject,   // Dead-letters it, if the queue says where to.
  Decline,  // Requeues one that its client never saw, so it does not count towards a delivery limit.
};

// What a client has done with deliveries by the time that it returns from hearing of them.
enum class DeliveryOutcome : std::uint8_t {
  Held,      // It will settle each of them later.
  Consumed,  // They count as acknowledged.
  Declined,  // As Disposition::Decline, and the consumer loses its credit.
};

struct QueueCounts {
  std::uint64_t ready = 0;
  std::uint64_t consumers = 0;
  std::uint64_t ready_bytes = 0;  // Only count() gives it, and only for a queue that is limited by bytes.

  void fields(auto& visit) {
    visit(ready, consumers);
    visit.added(level_2, "ready_bytes", ready_bytes);
  }
};

struct Fetched {
  std::optional<Delivery> delivery;
  std::uint64_t ready = 0;  // Those left behind.
};

// Finds messages by their routing keys, in a queue that keeps last values.
struct KeySearch {
  std::string pattern;   // As in a binding of a topic exchange.
  std::string from_key;  // Empty at first, and then the last page's next_key.

  void fields(auto& visit) { visit(pattern, from_key); }
};

struct BrowseRequest {
  cluster::MessageId after;
  std::uint32_t most = 0;
  MessageFilter filter;
  std::optional<std::uint8_t> priority;  // If set, only messages that the queue ranks at this priority.
  std::optional<StreamStart> start;      // For a stream, which is otherwise read from its oldest message.
  std::optional<KeySearch> search;       // If set, it stands in for all the above.

  void fields(auto& visit) {
    visit(after, most, filter);
    visit.added(level_2, "priority", priority);
    visit.added(level_2, "start", start);
    visit.added(level_2, "search", search);
  }
};

// Where a message lies in its stream.
struct StreamPlace {
  std::uint64_t offset = 0;
  WallTime arrived_at;

  void fields(auto& visit) { visit(offset, arrived_at); }
};

struct BrowsedPage {
  std::vector<Delivery> messages;          // To look at only: they are not to be settled.
  std::optional<cluster::MessageId> next;  // Where to go on. Unset at the end of the queue.
  std::optional<std::string> next_key;     // The same for a KeySearch.
  std::vector<StreamPlace> places;         // For a stream, one for each message.

  void fields(auto& visit) {
    visit(messages, next);
    visit.added(level_2, "next_key", next_key);
    visit.added(level_2, "places", places);
  }
};

// What a queue keeps for its consumer: see server/queue/messages/client_state.hpp.
struct ClientStateRecord {
  static constexpr FeatureLevel since = level_2;

  std::string bytes;
  cluster::IdRanges acknowledged;  // These leave the queue if and only if the bytes are kept.

  void fields(auto& visit) { visit(bytes, acknowledged); }
};

// One step of a backup at one queue. server/queue/messages/backup_source.hpp says how the steps fit together.
struct BackupRequest {
  static constexpr FeatureLevel since = level_2;

  enum class Step : std::uint8_t { Watch, Mark, Renew, Read };

  std::uint64_t backup = 0;  // Tells backups apart that run at the same time.
  Step step = Step::Watch;
  cluster::MessageId after;  // The backup has the messages up to here.
  cluster::MessageId mark;   // For Read: what Mark gave.

  void fields(auto& visit) { visit(backup, step, after, mark); }
};
constexpr auto last_values(BackupRequest::Step /*any*/) { return std::array{BackupRequest::Step::Read}; }

struct BackupProgress {
  cluster::MessageId through;      // The mark, or after a Read the id to go on from.
  bool finished = false;           // Nothing is left to read up to the mark.
  bool watched = false;            // If not, a message may have gone on to another queue unseen.
  std::vector<Milliseconds> ages;  // One for each message that was read.

  void fields(auto& visit) { visit(through, finished, watched, ages); }
};

struct BackupPage {
  std::vector<Delivery> messages;  // They are not to be settled.
  BackupProgress progress;
};

// A queue forgets a backup's watch or a restore's hold that has not been renewed for this long.
inline constexpr Duration backup_lease = 60s;

// While a queue is on hold for a restore, nothing in it expires or falls due, and it does not expire itself.
enum class Hold : std::uint8_t { Renew, Release };
constexpr auto last_values(Hold /*any*/) { return std::array{Hold::Release}; }

struct DeleteConditions {
  bool if_unused = false;
  bool if_empty = false;

  void fields(auto& visit) { visit(if_unused, if_empty); }
};

// Where direct replies for one client go.
struct ReplyAddress {
  NodeId node;
  std::uint32_t loop = 0;
  cluster::OriginId origin;
  ClientId client;

  void fields(auto& visit) { visit(node, loop, origin, client); }
};

class QueueClient {
 public:
  virtual ~QueueClient() = default;

  // Whom the audit trail names for the queues that this client purges and deletes.
  virtual Actor actor() const { return {}; }

  // Each publish is answered exactly once for each queue that it went to.
  virtual void on_published(std::span<const std::uint64_t> /*tokens*/, PublishOutcome /*outcome*/) {}

  virtual DeliveryOutcome on_deliveries(QueueId /*queue*/, ConsumerId /*consumer*/,
                                        std::span<Delivery> /*deliveries*/) {
    return DeliveryOutcome::Declined;
  }

  // The queue was deleted, is gone with its node, or failed over under cancel_on_failover.
  virtual void on_cancelled(ConsumerId /*consumer*/) {}

  virtual void on_waiting(ConsumerId /*consumer*/) {}
  virtual void on_credit_returned(ConsumerId /*consumer*/, std::int64_t /*messages*/) {}
  virtual void on_reply(const Bytes& /*payload*/) {}
};

// Requests fail with NotFound if the queue is gone or its only node is down, and with Unavailable after 30 s without
// a master. They see every earlier publish of this loop.
class Gateway {
 public:
  virtual ~Gateway() = default;

  virtual ClientId attach(QueueClient& client) = 0;

  // Drops the client's completions, and declines what is still delivered to it. Its publishes go on. It must cancel its
  // consumers and settle what it holds, which it may also do afterwards.
  virtual void detach(ClientId client) = 0;

  // The gateway keeps the message until it is answered: the caller bounds how much it leaves unanswered.
  virtual void publish(ClientId client, QueueId queue, Publication publication, std::uint64_t token) = 0;

  // Completes before the first delivery. AccessRefused if it clashes with an exclusive consumer.
  virtual ConsumerId consume(ClientId client, QueueId queue, ConsumerOptions options, Completion<> done) = 0;

  // Adds to the consumer's credit, or takes from it.
  virtual void grant(ConsumerId consumer, Credit credit) = 0;

  // Switches ConsumerOptions::on_demand. Switching it on returns the consumer's unused message credit.
  virtual void set_on_demand(ConsumerId consumer, bool on_demand) = 0;

  // Completes after the last delivery.
  virtual void cancel(ConsumerId consumer, Completion<> done) = 0;

  // The same for a client that stays: the consumer is first sent what its earlier settles and credit have made due.
  virtual void cancel_in_turn(ConsumerId consumer, Completion<> done) = 0;

  virtual void get(ClientId client, QueueId queue, Completion<Fetched> done) = 0;
  virtual void settle(QueueId queue, cluster::MessageId message, Disposition disposition) = 0;

  // Completes when the earlier settles are safe on every in-sync replica.
  virtual void sync_settles(ClientId client, QueueId queue, Completion<> done) = 0;

  // This counts as a use of a queue that expires.
  virtual void count(ClientId client, QueueId queue, Completion<QueueCounts> done) = 0;

  // Whether the queue is empty and has a consumer, of priority zero or more, with room for a message. Asking is no use
  // of the queue. It needs feature::bridges.
  virtual void has_demand(ClientId client, QueueId queue, Completion<bool> done) = 0;

  // Ready messages in the order of their arrival, changing nothing. One call looks at a few thousand at most, so a page
  // may be short, or empty, before the end.
  virtual void browse(ClientId client, QueueId queue, BrowseRequest request, Completion<BrowsedPage> done) = 0;

  // These three need feature::backups. back_up() changes no message.
  virtual void back_up(ClientId client, QueueId queue, BackupRequest request, Completion<BackupPage> done) = 0;

  // A publish from Sender::Restore, of a message that has already spent `age` in its queue. It renews the hold.
  virtual void restore(ClientId client, QueueId queue, Publication publication, Milliseconds age) = 0;

  // Gives the number of messages that the queue has, ready or not.
  virtual void hold(ClientId client, QueueId queue, Hold hold, Completion<std::uint64_t> done) = 0;

  // These two need feature::mqtt. A write completes once it is as safe as a confirmed message, and is Locked unless
  // this loop has a consumer of the queue. The consumer must still settle the deliveries that the write acknowledges.
  virtual void read_client_state(ClientId client, QueueId queue, Completion<std::string> done) = 0;
  virtual void write_client_state(ClientId client, QueueId queue, ClientStateRecord state, Completion<> done) = 0;

  // Gives the number of messages removed, once that is in the audit trail.
  virtual void purge(ClientId client, QueueId queue, Completion<std::uint64_t> done) = 0;

  // Has a stream forget how far the consumers of this name got. NotFound if it does not know the name.
  virtual void forget_position(ClientId client, QueueId stream, std::string name, Completion<> done) = 0;

  // Deletes the queue through the catalog, and gives the number of ready messages that it had. Without conditions
  // this works on a queue that has no master, too.
  virtual void remove(ClientId client, QueueId queue, DeleteConditions conditions, Completion<std::uint64_t> done) = 0;

  // For a message whose Route is live. Gives whether any subscriber without a queue wants it.
  virtual bool publish_live(std::string_view vhost, const Bytes& payload) = 0;

  // Direct reply-to: at most once, past every queue.
  virtual ReplyAddress reply_address(ClientId client) const = 0;
  virtual void reply(const ReplyAddress& to, Bytes payload) = 0;
};

}  // namespace warren::server
