#include "cluster/storage/replicas/loop_store.hpp"

#include <algorithm>

namespace warren::cluster {
namespace {

constexpr Duration recount_delay = 50ms;
constexpr std::uint32_t ages_per_budget = 8;

// The handle that open() returns. Destroying it keeps the messages, and cancels the callbacks that were given to it.
class OpenReplica final : public Replica {
 public:
  explicit OpenReplica(StoredReplica& stored) : stored_(stored) {}
  ~OpenReplica() override { stored_.observe(nullptr); }

  void observe(ReplicaObserver* observer) override { stored_.observe(observer); }
  ReplicaId id() const override { return stored_.id(); }
  Durability durability() const override { return stored_.durability(); }
  std::optional<IdSet> lost_since(ReplicaId earlier) const override { return stored_.lost_since(earlier); }
  MessageId highest() const override { return stored_.highest(); }
  void skip_to(MessageId id) override { stored_.skip_to(id); }
  WriteMark change_id() override { return stored_.change_id(); }
  WriteMark advance_id() override { return stored_.advance_id(); }
  WriteMark renew_id() override { return stored_.renew_id(); }
  WriteMark append(std::span<const Message> messages) override { return stored_.append(messages); }
  void remove(const IdList& ids, std::optional<std::uint64_t> body_bytes) override { stored_.remove(ids, body_bytes); }
  WriteMark barrier() override { return stored_.barrier(); }
  WriteMark synced() const override { return stored_.synced(); }
  void keep_as_log(std::uint64_t cache_bytes) override { stored_.keep_as_log(cache_bytes); }
  const Message* cached(MessageId id) const override { return stored_.cached(id); }
  const IdSet& held() const override { return stored_.held(); }
  std::map<std::uint8_t, IdSet> held_by_priority() const override { return stored_.held_by_priority(); }
  std::uint64_t body_bytes() const override { return stored_.body_bytes(); }
  bool body_bytes_exact() const override { return stored_.body_bytes_exact(); }
  ReplicaUsage usage() const override { return stored_.usage(); }

  void read(const IdRanges& ids, std::size_t most_bytes, std::function<void(Messages)> done) override {
    stored_.read(ids, most_bytes, lifetime_.guard(std::move(done)));
  }
  void verify(Task done) override { stored_.verify(lifetime_.guard(std::move(done))); }
  void highest_sequences(std::function<void(std::map<OriginId, Sequence>)> done) override {
    stored_.highest_sequences(lifetime_.guard(std::move(done)));
  }

 private:
  StoredReplica& stored_;
  Lifetime lifetime_;
};

}  // namespace

LoopStore::LoopStore(Executor& executor, std::size_t number, Shared shared, std::uint64_t seed)
    : executor_(executor),
      shared_(std::move(shared)),
      random_(seed),
      share_(shared_.budget),
      feed_(executor, number, shared_.journal, shared_.health, shared_.stuck_after, shared_.id_list_format,
            [this](QueueId queue) { on_written(queue); }),
      tend_cache_soon_(executor, [this] { tend_cache(); }),
      recount_timer_(executor),
      free_timer_(executor) {}

// The files do not say which queues are transient: open() finds out, and discards what they had spilled.
void LoopStore::adopt(QueueId queue, RecoveredReplica contents) {
  replicas_.try_emplace(queue, *this, queue, Durability::Durable, std::move(contents));
}

void LoopStore::renew_all_ids(ReplicaId store_id) {
  shared_.store_id = store_id;
  for (auto& [queue, replica] : replicas_) replica.take_id(store_id);
}

std::unique_ptr<Replica> LoopStore::open(QueueId queue, Durability durability) {
  if (const StoredReplica* known = find(queue); known != nullptr && known->durability() != durability) destroy(queue);
  const ReplicaId id = durability == Durability::Durable ? shared_.store_id : shared_.boot_id;
  const auto [entry, is_new] = replicas_.try_emplace(queue, *this, queue, durability, RecoveredReplica{.id = id});
  if (is_new && last_deletion_ > feed_.written(queue)) entry->second.suspect_leftovers();
  return std::make_unique<OpenReplica>(entry->second);
}

void LoopStore::set_aside(QueueId queue, IdSet ids, std::string caption, std::function<void(SetAsideReport)> done) {
  shared_.set_aside.submit(
      {queue, std::move(ids), std::move(caption), from_any_thread<SetAsideReport>(std::move(done))});
}

void LoopStore::destroy(QueueId queue) {
  caching_.erase(queue);
  const auto replica = replicas_.extract(queue);
  if (!replica) return;
  if (replica.mapped().has_used_the_disk()) last_deletion_ = feed_.submit({queue, ReplicaDeleted{}});
  free_in_slices(replica.mapped().take_cache());
}

void LoopStore::free_in_slices(MessageCache cache) {
  if (cache.totals().messages <= most_freed_at_once) return;
  unfreed_.push_back(std::move(cache));
  if (!free_timer_.pending()) free_slice();
}

void LoopStore::free_slice() {
  if (!unfreed_.front().free_some(most_freed_at_once)) unfreed_.pop_front();
  if (!unfreed_.empty()) free_timer_.start({}, [this] { free_slice(); });
}

void LoopStore::ask_for_memory() {
  if (asked_for_memory_.exchange(true)) return;
  executor_.post(lifetime_.guard([this] {
    asked_for_memory_ = false;
    spill();
  }));
}

void LoopStore::report_lost(QueueId queue, IdSet lost) {
  executor_.post(lifetime_.guard([this, queue, lost = std::move(lost)] {
    if (StoredReplica* replica = find(queue)) replica->on_lost(lost);
  }));
}

void LoopStore::flush(Task then) {
  executor_.post(lifetime_.guard([this, then = std::move(then)] {
    feed_.hand_over();
    then();
  }));
}

void LoopStore::on_cached(QueueId queue, StoredReplica& replica, std::uint64_t bytes_before) {
  const std::uint64_t bytes_after = replica.cache().bytes();
  if (bytes_before == 0) caching_.try_emplace(queue, &replica);
  share_.change(bytes_before, bytes_after);
  bytes_this_age_ += bytes_after - bytes_before;
  const bool aged = bytes_this_age_ >= share_.limit() / ages_per_budget;
  if (aged) {
    bytes_this_age_ = 0;
    cache_age_ = cache_age_.next();
  }
  if (aged || share_.tight()) tend_cache_soon_.request();
}

void LoopStore::recount_later(QueueId queue) {
  miscounted_.push_back(queue);
  if (recount_timer_.pending()) return;
  recount_timer_.start(recount_delay, [this] {
    for (const QueueId each : std::exchange(miscounted_, {})) {
      if (StoredReplica* replica = find(each)) replica->recount();
    }
  });
}

StoredReplica* LoopStore::find(QueueId queue) {
  const auto found = replicas_.find(queue);
  return found == replicas_.end() ? nullptr : &found->second;
}

void LoopStore::on_written(QueueId overtaken) {
  spill_awaits_journal_ = false;
  if (share_.tight()) tend_cache_soon_.request();
  if (StoredReplica* replica = overtaken ? find(overtaken) : nullptr) replica->on_written();
  while (!waiting_.empty() && waiting_.front().first <= feed_.written()) {
    StoredReplica* replica = find(waiting_.front().second);
    waiting_.pop_front();
    if (replica != nullptr) replica->on_written();
  }
}

void LoopStore::tend_cache() {
  if (share_.tight() && share_.own_excess() < share_.excess()) shared_.ask_all_for_memory();
  spill();

  // A cached payload may be a slice that keeps a whole network frame alive. Copying out the older ones frees each frame
  // within two cache budgets' worth of traffic.
  if (cache_age_.value() - detached_at_.value() < ages_per_budget) return;
  boost::unordered::erase_if(caching_, [](const auto& entry) { return entry.second->cache().bytes() == 0; });
  for (const auto& [queue, replica] : caching_) replica->detach_older_than(detached_at_);
  detached_at_ = cache_age_;
}

// The queues whose messages have waited longest go first, which spares those that are consumed promptly.
void LoopStore::spill() {
  std::uint64_t excess = share_.own_excess();
  if (excess == 0 || spill_awaits_journal_) return;
  std::vector<std::pair<CacheAge, QueueId>> candidates;
  for (const auto& [queue, replica] : caching_) {
    if (replica->cache().bytes() > 0) candidates.emplace_back(replica->cache().oldest(), queue);
  }
  std::ranges::sort(candidates);
  for (const auto& [age, queue] : candidates) {
    if (excess > 0) excess -= caching_.at(queue)->shed(excess);
  }
  spill_awaits_journal_ = share_.own_excess() > 0 && feed_.busy();
}

}  // namespace warren::cluster
