#include "cluster/storage/replicas/stored_replica.hpp"

#include <algorithm>
#include <limits>

#include "base/log.hpp"
#include "cluster/storage/replicas/loop_store.hpp"

namespace warren::cluster {
namespace {

constexpr std::uint64_t no_limit = std::numeric_limits<std::uint64_t>::max();

// Bounds the work of a read whose payloads are tiny.
constexpr std::uint64_t most_messages_per_read = 16384;

}  // namespace

StoredReplica::StoredReplica(LoopStore& loop, QueueId queue, Durability durability, RecoveredReplica contents)
    : loop_(loop),
      queue_(queue),
      durability_(durability),
      id_(contents.id),
      held_(std::move(contents.held)),
      highest_(contents.highest),
      priorities_(std::move(contents.priorities)),
      totals_(contents.totals),
      used_the_disk_(highest_ != MessageId{} || (durability == Durability::Durable && id_ != loop.store_id())) {
  if (contents.loss) losses_.push_back(std::move(*contents.loss));
}

StoredReplica::~StoredReplica() { loop_.share().change(cache_.bytes(), 0); }

MessageCache StoredReplica::take_cache() {
  loop_.share().change(cache_.bytes(), 0);
  return std::exchange(cache_, {});
}

std::optional<IdSet> StoredReplica::lost_since(ReplicaId earlier) const {
  const auto first = std::ranges::find(losses_, earlier, &Loss::id_before);
  if (first == losses_.end() && earlier != id_) return std::nullopt;
  IdSet lost;
  for (auto loss = first; loss != losses_.end(); ++loss) lost.insert(loss->ids);
  return lost;
}

// Recovery takes the highest id from removals too.
void StoredReplica::skip_to(MessageId id) {
  if (id <= highest_ || id.counter == 0) return;
  highest_ = id;
  if (durability_ == Durability::Transient) return;
  used_the_disk_ = true;
  loop_.feed().submit_removal(queue_, IdRange{id, 1});
}

WriteMark StoredReplica::renew_id() {
  losses_.clear();
  return change_id();
}

WriteMark StoredReplica::change_id() { return journal_id(loop_.new_id()); }

WriteMark StoredReplica::advance_id() {
  losses_.push_back({id_, {}});  // So that lost_since() still knows the earlier id.
  return journal_id(id_.next());
}

WriteMark StoredReplica::journal_id(ReplicaId id) {
  id_ = id;
  return next_mark(durability_ == Durability::Durable ? submit({queue_, Renewal{id_}}) : BatchNumber());
}

WriteMark StoredReplica::append(std::span<const Message> messages) {
  if (messages.empty()) return next_mark();
  const std::uint64_t persistent_before = totals_.persistent;
  IdRanges ids;
  for (const Message& message : messages) {
    add_to(ids, message.id);
    if (message.priority > 0) priorities_[message.priority].insert(message.id);
    totals_ += Totals::of(message);
  }
  MessageId previous;
  for (const IdRange& range : ids) {
    const bool is_new = held_.insert(range) == range.count;
    WARREN_CHECK(is_new && range.first > previous, "appended ids ascend and are not held");
    previous = range.last();
  }
  highest_ = std::max(highest_, previous);

  const std::uint64_t bytes_before = cache_.bytes();
  if (cache_.is_above_all(messages.front().id)) {
    cache_.push(messages, loop_.cache_age());
  } else {
    cache_.insert(messages, loop_.cache_age(), outlet());
  }
  loop_.on_cached(queue_, *this, bytes_before);

  const bool must_sync = durability_ == Durability::Durable && totals_.persistent > persistent_before;
  if (!must_sync && !loop_.share().exhausted()) return next_mark();
  cache_.write(no_limit, outlet());
  return next_mark(last_batch_);
}

// Follows up on a range or a set, of which `count` ids have just been taken out of held_. Returns the totals of those
// that were cached.
Totals StoredReplica::remove_held(const auto& ids, std::uint64_t count) {
  if (count == 0) return {};
  for (auto& [priority, of_priority] : priorities_) of_priority.erase(ids);
  const MessageCache::Erased erased = leaves_little_cached(count) ? replace_cache() : cache_.erase(ids);
  if (erased.unwritten < count) {
    loop_.feed().submit_removal(queue_, ids);
    removals_unsynced_ = true;
  }
  return erased.totals;
}

// Whether a removal of `count` messages, which held_ already shows, takes a great many out of the cache and leaves few.
bool StoredReplica::leaves_little_cached(std::uint64_t count) const {
  const std::uint64_t cached = cache_.totals().messages;
  if (std::min(count, cached) <= LoopStore::most_freed_at_once) return false;
  return held_.count_between(*cache_.first_from({}), highest_id) < cached / 4;
}

MessageCache::Erased StoredReplica::replace_cache() {
  MessageCache rest;
  const MessageCache::Erased erased = cache_.keep_only(held_, rest);
  loop_.free_in_slices(std::move(rest));
  return erased;
}

void StoredReplica::remove(const IdList& ids, std::optional<std::uint64_t> body_bytes) {
  const std::uint64_t bytes_before = cache_.bytes();
  const std::uint64_t held_before = held_.size();
  Totals gone;
  for (const IdRange& range : ids.ranges) {
    const std::uint64_t count = held_.erase(range);
    if (count < range.count) body_bytes.reset();
    gone += remove_held(range, count);
  }
  if (!ids.bitmap.empty()) {
    IdSet held = ids.bitmap;
    held.intersect(held_);
    held_.erase(held);
    if (held.size() < ids.bitmap.size()) body_bytes.reset();
    gone += remove_held(held, held.size());
  }
  if (body_bytes) gone = {held_before - held_.size(), gone.persistent, *body_bytes};
  totals_ -= gone;
  loop_.share().change(bytes_before, cache_.bytes());
  correct_totals();
}

WriteMark StoredReplica::barrier() {
  const bool must_sync = durability_ == Durability::Durable && std::exchange(removals_unsynced_, false);
  return next_mark(must_sync ? loop_.feed().submit({queue_, SyncRequest{}}) : BatchNumber());
}

WriteMark StoredReplica::synced() const { return waits_.empty() ? mark_ : WriteMark(waits_.front().mark.value() - 1); }

void StoredReplica::read(const IdRanges& ids, std::size_t most_bytes, std::function<void(Messages)> done) {
  const IdRanges first = held_among(ids, highest_id, 1);
  if (!first.empty() && cache_.find(first.front().first) == nullptr) {
    // What is held and not cached has been written, so the background store knows of it.
    const MessageId end = cache_.first_from(first.front().first).value_or(highest_id);
    auto receive = lifetime_.guard([this, ids, most_bytes, done = std::move(done)](Messages messages) {
      // If all were removed or lost meanwhile, try the next ids.
      messages.empty() ? read(ids, most_bytes, done) : done(std::move(messages));
    });
    loop_.background_store().read(queue_, held_among(ids, end, most_messages_per_read), most_bytes,
                                  loop_.from_any_thread<Messages>(std::move(receive)));
    return;
  }

  Messages messages;
  std::size_t bytes = 0;
  bool more = true;
  for_each_id(held_among(ids, highest_id, most_messages_per_read), [&](MessageId id) {
    const Message* message = more ? cache_.find(id) : nullptr;
    if (message != nullptr) {
      messages.push_back(*message);
      bytes += message->payload.size();
    }
    more = message != nullptr && bytes < most_bytes;
  });
  loop_.from_any_thread<Messages>(lifetime_.guard(std::move(done)))(std::move(messages));
}

void StoredReplica::verify(Task done) {
  loop_.background_store().verify(queue_,
                                  [&executor = loop_.executor(), done = std::move(done)] { executor.post(done); });
}

std::map<std::uint8_t, IdSet> StoredReplica::held_by_priority() const {
  auto found = priorities_;
  std::erase_if(found, [](const auto& entry) { return entry.second.empty(); });
  return found;
}

void StoredReplica::highest_sequences(std::function<void(std::map<OriginId, Sequence>)> done) {
  request(StatsRequest::Need::Sequences, [done = std::move(done)](const MessageStats& stats) {
    done({stats.highest_sequences.begin(), stats.highest_sequences.end()});
  });
}

ReplicaUsage StoredReplica::usage() const {
  return {.persistent_messages = std::min(totals_.persistent, held_.size()),
          .cached_messages = cache_.totals().messages,
          .cached_bytes = cache_.totals().body_bytes};
}

std::uint64_t StoredReplica::shed(std::uint64_t bytes) {
  const std::uint64_t before = cache_.bytes();
  const std::uint64_t freed = cache_.evict(bytes, loop_.feed().written(queue_));
  loop_.share().change(before, cache_.bytes());
  const std::uint64_t covered = freed + cache_.bytes() - cache_.unwritten_bytes();
  if (covered < bytes) cache_.write(bytes - covered, outlet());
  return std::min(bytes, before);
}

void StoredReplica::on_written() {
  if (log_cache_bytes_ && cache_.bytes() > *log_cache_bytes_) shed(cache_.bytes() - *log_cache_bytes_);
  const BatchNumber written = loop_.feed().written(queue_);
  const bool risen = std::erase_if(waits_, [written](const Wait& wait) { return wait.batch_number <= written; }) > 0;
  if (risen && observer_ != nullptr) observer_->on_synced();
}

void StoredReplica::on_lost(IdSet lost) {
  lost.intersect(held_);
  rewrite_from_cache(lost);
  if (lost.empty()) return;
  log::error("queue {} lost {} unreadable messages on this node, and keeps {}", queue_.value(), lost.size(),
             held_.size() - lost.size());
  losses_.push_back({id_, lost});
  change_id();
  remove(lost, std::nullopt);
  if (observer_ != nullptr) observer_->on_damaged(lost);
}

// What is still in memory is not lost: it is written again, and taken out of `lost`.
void StoredReplica::rewrite_from_cache(IdSet& lost) {
  const std::uint64_t unreadable = lost.size();
  for_each_id(lost.ranges(), [&](MessageId id) {
    const Message* message = cache_.find(id);
    if (message == nullptr) return;
    submit({queue_, Addition{{*message}, record_bytes(*message)}});
    lost.erase(id);
  });
  if (lost.size() == unreadable) return;
  log::error("queue {} had {} unreadable messages on this node's disk, and wrote them again from memory",
             queue_.value(), unreadable - lost.size());
}

// Only the disk knows how large an uncached message was.
void StoredReplica::recount() {
  request(StatsRequest::Need::Everything, [this, counted = totals_, resets = exact_resets_](const MessageStats& stats) {
    recounting_ = false;
    if (resets == exact_resets_) {
      totals_ -= counted;
      totals_ += stats.totals;
    }
    correct_totals();
  });
}

void StoredReplica::correct_totals() {
  if (cache_.totals().messages == held_.size()) {
    totals_ = cache_.totals();
    ++exact_resets_;
  } else if (!body_bytes_exact() && !std::exchange(recounting_, true)) {
    loop_.recount_later(queue_);
  }
}

void StoredReplica::request(StatsRequest::Need need, std::function<void(MessageStats)> done) {
  const auto answer = loop_.from_any_thread<MessageStats>(lifetime_.guard(std::move(done)));
  if (cache_.totals().messages == held_.size()) {
    answer(cache_.stats(MessageCache::Scope::All));
    return;
  }
  submit({queue_,
          StatsRequest{need, [answer, unwritten = cache_.stats(MessageCache::Scope::Unwritten)](MessageStats stats) {
                         stats.add(unwritten);
                         answer(std::move(stats));
                       }}});
}

MessageCache::Outlet StoredReplica::outlet() {
  const auto write = [this](Addition addition) {
    addition.read_in_order = log_cache_bytes_.has_value();
    return submit({queue_, std::move(addition)});
  };
  return {write, loop_.addition_bytes(), held_};
}

BatchNumber StoredReplica::submit(Change change) {
  used_the_disk_ = true;
  return last_batch_ = loop_.feed().submit(std::move(change));
}

WriteMark StoredReplica::next_mark(BatchNumber awaited) {
  mark_ = mark_.next();
  if (awaited > loop_.feed().written(queue_) && (waits_.empty() || waits_.back().batch_number < awaited)) {
    waits_.push_back({mark_, awaited});
    loop_.notify_when_written(queue_, awaited);
  }
  return mark_;
}

IdRanges StoredReplica::held_among(const IdRanges& ids, MessageId end, std::uint64_t most) const {
  IdRanges found;
  for (const IdRange& range : ids) {
    if (most == 0 || range.first >= end) break;
    const MessageId stop{range.first.epoch,
                         range.first.counter + std::min(range.count, no_limit - range.first.counter)};
    for (const IdRange& held : held_.ranges_between(range.first, std::min(stop, end), most)) {
      found.push_back(held);
      most -= held.count;
    }
  }
  return found;
}

}  // namespace warren::cluster
