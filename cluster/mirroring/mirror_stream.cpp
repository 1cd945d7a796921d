#include "cluster/mirroring/mirror_stream.hpp"

#include <algorithm>

namespace warren::cluster {
namespace {

// Past this much without an ack, messages wait in the replica instead of in the socket's outbox.
constexpr std::uint64_t live_window_bytes = 8 << 20;
constexpr std::uint64_t catch_up_window_bytes = 2 << 20;
constexpr std::size_t catch_up_read_bytes = 512 << 10;
constexpr std::uint64_t catch_up_read_messages = 4096;

// A paced catch-up runs at up to 50 MB/s plus one and a half times the live traffic: it always gains on the
// publishers, and leaves them most of the disk.
constexpr Duration pace_interval = 10ms;
constexpr std::int64_t pace_bytes = 512 << 10;

// A mirror that has yet to apply the placement keeps an OpenStream for a while only, so the request is repeated.
constexpr int ticks_between_open_requests = 8;

std::uint64_t stream_bytes(const Messages& messages) {
  constexpr std::uint64_t overhead_bytes = 48;
  std::uint64_t bytes = 0;
  for (const Message& message : messages) bytes += message.payload.size() + overhead_bytes;
  return bytes;
}

}  // namespace

MirrorStream::MirrorStream(const StreamSource& source, NodeId node)
    : source_(source), node_(node), pace_(source.context.executor()) {}

void MirrorStream::request_open(StreamId id, PlacementVersion version) {
  close();
  state_ = State::Opening;
  id_ = id;
  requested_version_ = version;
  source_.context.send(node_, source_.queue, OpenStream{id_, version});
}

void MirrorStream::close() {
  state_ = State::Closed;
  replica_ = {};
  holds_more_ = false;
  missing_.clear();
  sent_ = acked_ = {};
  sent_messages_ = catch_up_messages_ = 0;
  opening_ticks_ = 0;
  reading_ = false;
  slot_requested_ = false;
  slot_.reset();
  pace_.cancel();
  connection_.reset();
}

void MirrorStream::on(const HeldIds& held_ids, const UncheckedCopy* unchecked) {
  if (!opening() || held_ids.stream != id_) return;
  const std::optional<IdSet> held = held_ids.held.as_set();
  if (!held) return;
  IdSet surplus = *held;
  surplus.erase(source_.replica.held());
  holds_more_ = unchecked && !unchecked->wanted_among(surplus).empty();
  if (holds_more_) return;

  state_ = State::Open;
  connection_.emplace();
  replica_ = held_ids.replica;
  connected_at_ = source_.last;
  silent_ticks_ = 0;

  // Rule 3: the master's messages replace the mirror's. What only the mirror has was settled, or never committed.
  missing_ = source_.replica.held();
  missing_.erase(*held);
  catch_up_messages_ = missing_.size();

  IdList removed(std::move(surplus));
  removed.fit(source_.context.id_list_format());
  send({.removed = std::move(removed), .barrier = true, .successor_note = source_.successor_note});
  catch_up();
}

void MirrorStream::on(const BatchAck& ack) {
  if (!open() || ack.stream != id_) return;
  acked_ = ack.position;
  if (ack.renewed) replica_ = ack.renewed;
  silent_ticks_ = 0;
  catch_up();
}

void MirrorStream::forward(const Changes& changes) {
  if (!open()) return;
  if (changes.appended.empty() || takes_live_traffic()) {
    send(changes);
  } else {
    missing_.insert(IdRange{changes.appended.front().id, changes.appended.size()});
    const auto earned = static_cast<std::int64_t>(stream_bytes(changes.appended) * 3 / 2);
    allowance_bytes_ = std::min<std::int64_t>(allowance_bytes_ + earned, live_window_bytes);
    if (!changes.removed.empty() || changes.barrier || changes.successor_note) {
      send({.removed = changes.removed,
            .barrier = changes.barrier,
            .successor_note = changes.successor_note,
            .removed_body_bytes = changes.removed_body_bytes});
    }
  }
  catch_up();
}

// The window limits one queue, so many queues together could flood the peer connection. If confirms wait for this
// mirror, the publishers' flow control prevents that. Otherwise the stream pauses while the connection is congested.
bool MirrorStream::takes_live_traffic() const {
  if (!missing_.empty() || bytes_in_flight() >= live_window_bytes || mode_ == CatchUp::Suspended) return false;
  return mode_ == CatchUp::Urgent || !source_.context.congested(node_);
}

void MirrorStream::on_settled(const IdList& ids) {
  if (!missing_.empty()) ids.erase_from(missing_);
}

void MirrorStream::set_catch_up(CatchUp mode) {
  if (std::exchange(mode_, mode) != mode) catch_up();
}

void MirrorStream::tick(const Position& due) {
  if (behind(due)) ++silent_ticks_;
  if (opening() && ++opening_ticks_ % ticks_between_open_requests == 0) {
    source_.context.send(node_, source_.queue, OpenStream{id_, requested_version_});
  }
}

MirrorProgress MirrorStream::progress() const {
  if (!open()) return {.node = node_, .lag_messages = source_.replica.held().size()};
  std::uint64_t lag = missing_.size();
  if (lag == 0 && acked_.through.epoch == source_.last.epoch) lag = source_.last.counter - acked_.through.counter;
  return {node_, true, lag, catch_up_messages_, sent_messages_};
}

void MirrorStream::send(Changes changes) {
  WARREN_CHECK(open(), "rule 3: a mirror is sent changes only after it has said what it holds");
  if (!changes.removed.ranges.empty()) send_removals_ahead(changes);
  sent_messages_ += changes.appended.size();
  const auto gap = missing_.first();
  const MessageId through = gap ? gap->previous() : source_.last;
  WARREN_CHECK(changes.appended.empty() || changes.appended.back().id <= through,
               "rule 2: messages go to a mirror in id order");
  sent_ = {through, source_.round, sent_.bytes + stream_bytes(changes.appended)};
  source_.context.send(node_, source_.queue, Batch{id_, sent_, std::move(changes)});
}

// Leaves no more ranges than one batch may have. The others go first, in batches that repeat the last position and so
// promise nothing new. The highest ids leave first: a mirror that is promoted half way through dropping uncommitted
// messages must not have a publisher's later message without its earlier one (rule 8).
void MirrorStream::send_removals_ahead(Changes& changes) {
  const std::size_t most = source_.context.id_list_format().limits.ranges_per_piece;
  IdRanges& ranges = changes.removed.ranges;
  for (; ranges.size() > most; ranges.resize(ranges.size() - most)) {
    IdRanges piece(ranges.end() - static_cast<std::ptrdiff_t>(most), ranges.end());
    source_.context.send(node_, source_.queue, Batch{id_, sent_, {.removed = std::move(piece)}});
    changes.removed_body_bytes.reset();
  }
}

void MirrorStream::catch_up() {
  const bool withheld = mode_ == CatchUp::Withheld && missing_.first() <= connected_at_;
  if (missing_.empty() || withheld || mode_ == CatchUp::Suspended) {
    slot_.reset();
    return;
  }
  if (reading_ || bytes_in_flight() >= catch_up_window_bytes || !may_read()) return;

  reading_ = true;
  source_.replica.read(missing_.ranges({}, catch_up_read_messages), catch_up_read_bytes,
                       connection_->guard([this](Messages messages) { send_missing(std::move(messages)); }));
}

// Whether catch-up may read from the replica now. Unless it is urgent it needs a slot and an allowance of bytes, and
// catch_up() runs again when it has them.
bool MirrorStream::may_read() {
  if (mode_ == CatchUp::Urgent) return true;
  if (!slot_) {
    if (std::exchange(slot_requested_, true)) return false;
    source_.context.catch_up_slots().request(connection_->guard([this](CatchUpSlots::Slot slot) {
      slot_requested_ = false;
      slot_ = std::move(slot);
      allowance_bytes_ = pace_bytes;
      catch_up();
    }));
    return false;
  }
  if (allowance_bytes_ <= 0 && !pace_.pending()) {
    pace_.start(pace_interval, [this] {
      allowance_bytes_ += pace_bytes;
      catch_up();
    });
  }
  return allowance_bytes_ > 0;
}

void MirrorStream::send_missing(Messages messages) {
  reading_ = false;
  std::erase_if(messages, [this](const Message& message) { return !missing_.contains(message.id); });
  for (const Message& message : messages) missing_.erase(message.id);
  if (mode_ != CatchUp::Urgent) allowance_bytes_ -= static_cast<std::int64_t>(stream_bytes(messages));
  send({.appended = std::move(messages)});
  catch_up();
}

}  // namespace warren::cluster
