#include "cluster/mirroring/master.hpp"

#include <algorithm>

#include "base/overloaded.hpp"

namespace warren::cluster {
namespace {

// Long enough for the next append to carry the settles, which saves a packet and a write on each mirror.
constexpr Duration settle_delay = 5ms;

// Queues that are declared in a burst open their streams together, instead of between the declares.
constexpr Duration first_open_interval = 25ms;

// A purge of a backlog with millions of holes is a few ranges, if those may also cover ids that are gone already. No
// mirror with an open stream holds what its master lacks (rule 3), so it removes the same messages either way.
std::optional<IdList> as_few_ranges(const IdSet& ids, const IdSet& held) {
  constexpr std::uint64_t most_ranges = 1024;
  IdSet kept = held.between(*ids.first(), *ids.last());
  kept.erase(ids);
  IdSet covered = ids.with_holes_filled();
  covered.erase(kept);
  if (covered.count_ranges() > most_ranges) return std::nullopt;
  return covered.ranges();
}

}  // namespace

Master::Master(MirroringContext& context, QueueId queue, Replica& replica, const Placement& placement,
               const MirrorRule& rule, Task on_progress)
    : source_{context, queue, replica, replica.held().last().value_or(MessageId{})},
      tracker_(source_, streams_, placement, rule, [this] { advance(); }),
      on_progress_(std::move(on_progress)),
      last_numbered_{placement.epoch, 0},
      last_stream_{placement.epoch, 0},
      inherited_through_(source_.last),
      open_timer_(context.executor()),
      settle_timer_(context.executor()),
      watchdog_(context.executor()) {
  const InSyncReplica* own = placement.in_sync_on(placement.master);
  WARREN_CHECK(replica.highest() < last_numbered_, "rule 1: an id is never reused");
  WARREN_CHECK(own && own->replica == replica.id(), "rule 7: only the replica that the placement names may lead");
  WARREN_CHECK(placement.check == MasterCheck::None, "rule 10: a replica vouches for its copy before it leads");

  // The messages of earlier epochs count as uncommitted: as a mirror, this replica may have been ahead of the others,
  // or of its own disk.
  own_writes_.push_back({replica.barrier(), {source_.last, source_.round}});
  if (placement.version == PlacementVersion(1) && !placement.mirrors.empty()) {
    const Duration now = context.executor().now().time_since_epoch();
    open_timer_.start(first_open_interval - now % first_open_interval, [this] { connect(); });
  }
  connect();
}

void Master::append(Messages messages) {
  for (Message& message : messages) message.id = last_numbered_ = last_numbered_.next();
  source_.last = last_numbered_;
  unsent_.appended = std::move(messages);
  const WriteMark mark = source_.replica.append(unsent_.appended);
  own_writes_.push_back({mark, {source_.last, last_barrier_}});
  send_changes();
}

void Master::settle(const IdList& ids, std::optional<std::uint64_t> body_bytes) {
  if (ids.empty()) return;
  if (ids.ranges.empty() && !body_bytes) {
    if (const auto ranges = as_few_ranges(ids.bitmap, source_.replica.held())) return settle(*ranges);
  }
  source_.replica.remove(ids, body_bytes);
  if (streams_.empty()) return;
  for (MirrorStream& stream : streams_) stream.on_settled(ids);
  unsent_.removed.add(ids);
  unsent_body_bytes_ =
      unsent_body_bytes_ && body_bytes ? std::optional(*unsent_body_bytes_ + *body_bytes) : std::nullopt;
  send_soon();
}

void Master::want_to_confirm(MessageId id) {
  if (id <= confirmable_ || tracker_.may_confirm()) return;
  tracker_.want_to_confirm();
  tracker_.review(committed_);
}

SettleRound Master::sync_settles() {
  syncing_ = source_.round.next();
  return flush();
}

SettleRound Master::flush() {
  unsent_.barrier = true;
  last_barrier_ = source_.round.next();
  own_writes_.push_back({source_.replica.barrier(), {source_.last, last_barrier_}});
  send_changes();
  return last_barrier_;
}

void Master::set_successor_note(std::string successor_note) {
  source_.successor_note = successor_note;
  if (streams_.empty()) return;
  unsent_.successor_note = std::move(successor_note);
  send_soon();
}

void Master::send_soon() {
  if (settle_timer_.pending()) return;
  settle_timer_.start(settle_delay, [this] {
    if (!unsent_.removed.empty() || unsent_.successor_note) send_changes();
  });
}

void Master::send_changes() {
  if (open_timer_.pending()) {
    open_timer_.cancel();
    connect();
  }
  if (!unsent_.removed.empty() || unsent_.barrier) source_.round = source_.round.next();
  const Changes changes = take_unsent();
  for (MirrorStream& stream : streams_) stream.forward(changes);
  advance();
}

Changes Master::take_unsent() {
  Changes changes = std::exchange(unsent_, {});
  if (changes.removed.empty()) return changes;
  const IdListFormat format = source_.context.id_list_format();
  changes.removed.fit(format);

  // A mirror learns the size of uncached messages by reading their extents again, each in whole for a message or two.
  const std::optional<std::uint64_t> body_bytes = std::exchange(unsent_body_bytes_, 0);
  const bool beyond_cache = source_.replica.usage().cached_messages < source_.replica.held().size();
  if (format.level >= feature::id_bitmaps && beyond_cache && changes.removed.sparse())
    changes.removed_body_bytes = body_bytes;
  return changes;
}

void Master::on(NodeId from, const ToMaster& message) {
  const auto stream = std::ranges::find(streams_, from, &MirrorStream::node);
  if (stream == streams_.end()) return;
  std::visit(Overloaded{
                 [&](const StreamBroken& broken) {
                   if (stream->open() && broken.stream == stream->id()) request_open(*stream);
                 },
                 [&](const HeldIds& held_ids) {
                   const bool checked = std::ranges::count(checked_copies_, from) > 0;
                   stream->on(held_ids, checked ? nullptr : tracker_.placement().unchecked_on(from));
                 },
                 [&](const BatchAck& ack) { stream->on(ack); },
                 [](const ReadReply&) {},  // Too late for the repair that asked.
             },
             message);
  advance();
}

void Master::on_synced() { advance(); }

void Master::on_placement(const Placement& placement, const MirrorRule& rule) {
  tracker_.on_placement(placement, rule);
  connect();
}

void Master::on_view() { connect(); }

void Master::close_stream_to(NodeId peer) {
  const auto stream = std::ranges::find(streams_, peer, &MirrorStream::node);
  if (stream != streams_.end()) stream->close();
}

// Keeps one stream for each mirror of the placement, and asks to open those whose nodes are within reach.
void Master::connect() {
  const Placement& placement = tracker_.placement();
  streams_.remove_if([&](const MirrorStream& stream) { return !placement.includes(stream.node()); });
  for (const NodeId node : placement.mirrors) {
    if (std::ranges::count(streams_, node, &MirrorStream::node) == 0) streams_.emplace_back(source_, node);
  }
  for (MirrorStream& stream : streams_) {
    if (!source_.context.view().reaches(stream.node())) {
      stream.close();
    } else if (stream.closed() && !open_timer_.pending()) {
      request_open(stream);
    }
  }
  advance();
}

void Master::request_open(MirrorStream& stream) {
  ++last_stream_.number;
  stream.request_open(last_stream_, tracker_.placement().version);
}

// Rule 2: a message is committed when this replica and every one that is waited for has synced it.
void Master::advance() {
  const auto unsynced = std::ranges::upper_bound(own_writes_, source_.replica.synced(), {}, &OwnWrite::mark);
  if (unsynced != own_writes_.begin()) own_ = std::prev(unsynced)->position;
  own_writes_.erase(own_writes_.begin(), unsynced);

  const Position everywhere = tracker_.lowest_awaited({own_.through, source_.round});
  mirrored_ = std::max(mirrored_, everywhere.round);
  if (tracker_.may_confirm()) {
    confirmable_ = committed_ = std::max(committed_, everywhere.through);
    synced_ = flushed();
  } else {
    // Rules 10 and 12. A replica outside the in-sync set is still eligible, or the set spans too few zones, so nothing
    // may be confirmed. Messages of earlier epochs may still commit and be delivered: any that the eligible replica
    // lacks were never confirmed, so their publisher still has them.
    committed_ = std::max(committed_, std::min(everywhere.through, inherited_through_));
    if (source_.last > std::max(committed_, inherited_through_) || syncing_ > synced_) tracker_.want_to_confirm();
  }
  WARREN_CHECK(confirmable_ <= committed_ && committed_ <= own_.through && own_.through <= source_.last,
               "rule 2: a message is confirmed once it is committed, and committed once the master has synced it");

  tracker_.review(committed_);
  watch();
  on_progress_();
}

// What a mirror must have acknowledged by now. A queue that has never held a message asks for nothing.
Position Master::due() const { return {own_.through, std::min(own_.round, last_barrier_)}; }

// The timer runs only while a mirror owes an answer, so that an idle queue costs nothing.
void Master::watch() {
  const auto owes = [this](const MirrorStream& stream) {
    return stream.opening() || (stream.open() && stream.behind(due()) && tracker_.awaits(stream));
  };
  if (watchdog_.pending() || std::ranges::none_of(streams_, owes)) return;
  watchdog_.start(InSyncTracker::tick_interval, [this, owes] {
    for (MirrorStream& stream : streams_) {
      if (owes(stream)) stream.tick(due());
    }
    advance();
  });
}

std::vector<MirrorProgress> Master::progress() const {
  std::vector<MirrorProgress> all;
  all.reserve(streams_.size());
  for (const MirrorStream& stream : streams_) all.push_back(stream.progress());
  return all;
}

}  // namespace warren::cluster
