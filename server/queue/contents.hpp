// The state of each message at a queue's master: ready, delivered, waiting out a retry delay, or dead. Who holds
// a message is not replicated: after a failover the origins say what they hold, and the rest is ready.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>

#include "server/queue/backlog.hpp"
#include "server/queue/delay_line.hpp"
#include "server/queue/inheritance.hpp"
#include "server/queue/message_clock.hpp"
#include "server/queue/outflow.hpp"
#include "server/queue/queue_report.hpp"

namespace warren::server {

struct Load {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
};

class Contents {
 public:
  // `queue` follows the catalog. `wake` asks the owner to look again: a read or a timer has finished.
  Contents(LoopContext& context, Gateway& gateway, const QueuePtr& queue, cluster::Replica& replica,
           cluster::Master& master, std::unique_ptr<DedupWindow> window, ReturnLog returns, const Task& wake);

  // Whether the queue would confirm the message and drop it. If not, admit() makes later ones with its id duplicates.
  bool is_duplicate(const cluster::Message& message);
  void admit(cluster::Message& message);

  // Appends and replicates what was admitted. The caller passes the result to on_committed() in due course.
  Load append(cluster::Messages messages);
  void on_committed(Load load);

  // The next message to deliver, once those before it that have expired are gone. Null if there is none, or while it
  // is being read.
  const cluster::Message* next(WallTime now);
  bool has_committed() const { return delayed_.size() < most_delayed && backlog_.has_any_through(master_.committed()); }
  Delivery as_delivery(const cluster::Message& message) const;
  Delivery check_out(const cluster::Message& message, cluster::OriginId holder);

  // Follows check_out() with as many more as the credit allows, while their ids run on and they are in memory.
  std::vector<Delivery> check_out_run(Credit credit, cluster::OriginId holder, WallTime now);

  // Ends the chance that newly committed messages had of going straight to a consumer, and applies TTL and limits.
  void enforce_limits(WallTime now);

  void settle(const Settles& settles, cluster::OriginId holder);

  // Makes `held` all that this origin holds: it takes those that are ready, and its others become ready again.
  // No consumer gave those back, so that does not count as a delivery.
  void set_held(cluster::OriginId holder, const std::vector<Receipt>& held, const Settles& settles);

  std::uint64_t purge();

  // Reads some of the ready messages above `after` and up to `last`, in id order, and changes nothing. Also gives
  // the id to go on from, if there may be more.
  using OnRead = std::function<void(const cluster::Messages&, std::optional<cluster::MessageId> next)>;
  void read_ready(cluster::MessageId after, cluster::MessageId last, std::uint64_t most, OnRead done);

  // Keeps a ready message from consumers until it is acknowledged or put back. That counts as no delivery.
  void set_aside(const cluster::Message& message);
  void put_back(cluster::MessageId id);

  bool holds_undelivered() const { return backlog_.size() > 0 || !delayed_.empty() || !outflow_.idle(); }

  // Whether deleting the queue now could lose a message that is due to be dead-lettered.
  bool owes_dead_letters() const;

  Load ready() const;
  Load ready_and_uncommitted() const;
  cluster::MessageId delivered_through() const { return delivered_through_; }
  Outflow& outflow() { return outflow_; }
  QueueCounters& counters() { return counters_; }
  void describe(QueueReport& report);

 private:
  // While so many wait out a retry delay, the others wait too: each one costs memory.
  static constexpr std::size_t most_delayed = 100'000;

  struct Out {
    cluster::OriginId holder;
    std::uint32_t body_bytes = 0;
    std::uint8_t priority = 0;
  };
  struct Delayed {
    cluster::MessageId id;
    Out message;
  };

  std::optional<WallTime> expiry_of(const cluster::Message& message) const;
  bool has_expired(const cluster::Message& message, WallTime now) const;
  void expire(WallTime now);
  void trim();
  void kill_ready(const cluster::Message& message, DeathReason reason);
  void kill(Receipt message, DeathReason reason);
  void hand_out(Receipt message, cluster::OriginId holder);
  void acknowledge(const cluster::IdRanges& ids);
  std::optional<Out> take_back(cluster::MessageId id, cluster::OriginId holder);
  void requeue(cluster::MessageId id, const Out& message);
  void make_ready_again(cluster::MessageId id, const Out& message);
  void delay(cluster::MessageId id, const Out& message, Milliseconds span);
  void resume_delays();
  void release_delayed();
  void forget(cluster::MessageId id);

  Executor& executor_;
  MessageClock clock_;
  const QueuePtr& queue_;
  cluster::Replica& replica_;
  cluster::Master& master_;
  Task wake_;
  Backlog backlog_;
  Outflow outflow_;
  std::unique_ptr<DedupWindow> window_;    // Null until it is needed.
  std::unique_ptr<DelayLine> delay_line_;  // Takes the backlog's place in a delayed exchange's own queue.

  boost::unordered_flat_map<cluster::MessageId, Out> out_;
  std::uint64_t out_bytes_ = 0;
  std::multimap<TimePoint, Delayed> delayed_;
  std::uint64_t delayed_bytes_ = 0;
  Load uncommitted_;

  cluster::IdSet requeued_;
  ReturnLog returns_;
  cluster::MessageId delivered_through_;
  cluster::MessageId inherited_through_;
  cluster::MessageId fresh_after_;
  bool lengthened_ = false;  // By a requeue, since next() last looked.

  QueueCounters counters_;
  std::optional<WallTime> next_expiry_;
  Timer expiry_timer_;
  Timer delay_timer_;
  Timer trim_timer_;
  Lifetime lifetime_;
};

}  // namespace warren::server
