// One consumer of a stream, on its client's event loop. It fetches pages from a replica, a little ahead of the
// consumer, and delivers from them against credit. It alone knows the consumer's place, so a change of master or of
// replica does not move it.
#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "cluster/storage/id_set.hpp"
#include "server/catalog/queue.hpp"
#include "server/queue/link/link_parts.hpp"

namespace warren::server {

// What a link knows of its stream.
struct StreamView {
  QueueId id;
  const QueuePtr& queue;  // The link's pointer. Null once the stream is deleted.

  // The master of `epoch` has said that it may be read up to `through`.
  NodeId master;
  Epoch epoch;
  cluster::MessageId through;
};

class StreamReader {
 public:
  // `number` tells its deliveries from those of the link's other readers. `on_changed` is called at most once between
  // two calls of take_progress().
  StreamReader(LinkParts& parts, const StreamView& stream, ClientId client, const ConsumerState& consumer, Epoch number,
               Task on_changed);
  ~StreamReader() { --parts_.stream_readers; }

  void start(const StreamStarted& started);
  void stop();
  void grant(Credit credit);
  void set_on_demand(bool on_demand);
  void settle(cluster::MessageId delivery, Disposition disposition);

  void on(StreamPage page);
  void wake() { advance_.request(); }

  // The link has a new session, or the stream a new placement. A request, its answer or a report may have been lost.
  // The reader asks again when it is woken.
  void on_interrupted();

  StreamProgress take_progress();
  ConsumerId consumer() const { return consumer_; }
  bool is_named() const { return !options_.name.empty(); }
  bool is_finished() const { return state_ == State::Stopped && held_.empty(); }

 private:
  enum class State { Starting, Running, Stopped };

  void advance();
  void deliver();
  void balance_demand();
  void request_page(NodeId source);
  std::size_t memory_share() const;
  bool has_credit() const { return credit_.messages > 0 && credit_.bytes > 0; }
  bool is_behind() const { return cursor_.after < stream_.through; }
  std::uint64_t next_offset() const { return unread_.empty() ? read_through_ : unread_.front().id.counter; }
  std::uint64_t resume_offset() const;
  void note_change();

  LinkParts& parts_;
  const StreamView& stream_;
  ClientId client_;
  ConsumerId consumer_;
  StreamOptions options_;
  Epoch number_;
  Task on_changed_;
  State state_ = State::Starting;

  StreamCursor cursor_;             // Where the next page begins.
  std::uint64_t read_through_ = 0;  // The same as an offset.
  std::uint64_t last_request_ = 0;
  NodeId asked_;   // Set while a request is unanswered.
  NodeId source_;  // Of the last page.
  std::size_t page_bytes_;
  std::deque<Delivery> unread_;
  std::size_t unread_bytes_ = 0;
  bool reads_ahead_ = true;  // Not while its messages are too large to be kept waiting for credit.

  Credit credit_;
  bool on_demand_;
  bool returns_credit_ = false;
  bool told_waiting_ = false;

  cluster::IdSet held_;  // Delivered and not settled.
  // The lowest and highest offsets that were requeued, and that no later acknowledgement has passed.
  std::optional<std::pair<std::uint64_t, std::uint64_t>> requeued_;

  bool changed_ = false;
  std::uint64_t delivered_ = 0;  // These two count from the last report.
  std::uint64_t acknowledged_ = 0;

  Deferred advance_;
  Timer retry_;
};

}  // namespace warren::server
