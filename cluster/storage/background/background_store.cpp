#include "cluster/storage/background/background_store.hpp"

#include <algorithm>

#include "base/overloaded.hpp"

namespace warren::cluster {
namespace {

constexpr Duration archive_retry_delay = 250ms;
constexpr DiskHealth::Source archive_reading{DiskHealth::Part::Reading};
constexpr DiskHealth::Source archive_tidying{DiskHealth::Part::Tidying};

}  // namespace

BackgroundStore::BackgroundStore(Executor& executor, Inventory inventory, DataFiles& files, Checkpoints& checkpoints,
                                 DiskHealth& health, std::uint64_t segment_bytes, Compactor::Hooks hooks)
    : executor_(executor),
      inventory_(std::move(inventory)),
      occupancy_(inventory_),
      files_(files),
      health_(health),
      on_lost_(hooks.on_lost),
      compactor_(inventory_, occupancy_, files, checkpoints, health.progress(), segment_bytes,
                 {.on_lost = [this](QueueId queue, const IdSet& lost) { report_lost(queue, lost); },
                  .on_journal_freed = std::move(hooks.on_journal_freed)}),
      scrubber_(executor, inventory_, occupancy_, files, health,
                {.catch_up = [this] { return serve(); },
                 .on_lost = [this](QueueId queue, const IdSet& lost) { report_lost(queue, lost); }}),
      mailbox_position_(inventory_.applied),
      tidy_timer_(executor),
      retry_timer_(executor) {}

void BackgroundStore::renew_all_ids(ReplicaId store_id) {
  inventory_.store_id = store_id;
  for (const auto& [queue, index] : inventory_.queues) occupancy_.edit(queue).id = {};
  compactor_.checkpoint();
}

void BackgroundStore::start() {
  executor_.post(lifetime_.guard([this] {
    tidy();
    scrubber_.start();
  }));
}

void BackgroundStore::follow(ChangeList changes, JournalPosition reached, Urgency urgency) {
  const std::lock_guard lock(mailbox_mutex_);
  const bool new_generation = reached.generation != mailbox_position_.generation;
  if (!changes.empty()) mailbox_.push_back(std::move(changes));
  mailbox_position_ = reached;
  if (urgency == Urgency::Now) executor_.post(lifetime_.guard([this] { serve(); }));
  if (!std::exchange(tidy_promised_, true) || new_generation) {
    const Duration delay = new_generation ? Duration::zero() : Compactor::settling_time;
    executor_.post(lifetime_.guard([this, delay] { tidy_within(delay); }));
  }
}

void BackgroundStore::read(QueueId queue, IdRanges ids, std::size_t most_bytes, std::function<void(Messages)> done) {
  executor_.post(lifetime_.guard([this, read = Read{queue, std::move(ids), most_bytes, std::move(done)}]() mutable {
    reads_.push_back(std::move(read));
    last_read_ = executor_.now();
    serve();
  }));
}

void BackgroundStore::verify(QueueId queue, Task done) {
  executor_.post(lifetime_.guard([this, queue, done = std::move(done)] { scrubber_.verify(queue, done); }));
}

void BackgroundStore::close(Completion<> done) {
  executor_.post(lifetime_.guard([this, done = std::move(done)] {
    closed_ = true;
    tidy_timer_.cancel();
    scrubber_.stop();
    Result<> result;
    try {
      catch_up();
      compactor_.checkpoint();
    } catch (const DiskError& error) {
      result = Error{ErrorCode::Io, error.what()};
    }
    done(result);
  }));
}

// An error is no proof that the messages are gone, so whatever fails here is tried again.
bool BackgroundStore::serve() {
  try {
    catch_up();
    for (; !reads_.empty(); reads_.pop_front()) {
      const Read& read = reads_.front();
      const auto index = inventory_.queues.find(read.queue);
      IdSet lost;
      Messages found;
      if (index != inventory_.queues.end()) found = index->second.read(files_, read.ids, read.most_bytes, lost);
      report_lost(read.queue, lost);
      read.done(std::move(found));
    }
    health_.withdraw(archive_reading);
    return true;
  } catch (const DiskError& error) {
    health_.complain(archive_reading, error);
    retry_timer_.start(archive_retry_delay, [this] { serve(); });
    return false;
  }
}

void BackgroundStore::catch_up() {
  std::unique_lock lock(mailbox_mutex_);
  std::ranges::move(mailbox_, std::back_inserter(unapplied_));
  mailbox_.clear();
  const JournalPosition reached = mailbox_position_;
  lock.unlock();

  for (; !unapplied_.empty(); unapplied_.pop_front(), applied_of_first_ = 0) {
    for (; applied_of_first_ < unapplied_.front().size(); ++applied_of_first_) {
      apply(unapplied_.front()[applied_of_first_]);
    }
  }
  inventory_.applied = reached;
}

void BackgroundStore::apply(Change& change) {
  QueueIndex& index = occupancy_.edit(change.queue);
  std::visit(
      Overloaded{[&](WrittenAddition& written) {
                   index.hold(written.ids);
                   index.read_in_order = written.read_in_order;
                   occupancy_.place(change.queue, std::move(written.extent));
                 },
                 [&](Removal& removal) { index.remove(removal.ids); }, [&](Renewal& renewal) { index.id = renewal.id; },
                 [&](ReplicaDeleted&) { occupancy_.erase(change.queue); },
                 [&](StatsRequest& request) {
                   IdSet lost;
                   MessageStats stats = request.need == StatsRequest::Need::Sequences
                                            ? index.highest_sequences(files_, lost)
                                            : index.stats(files_, lost);
                   report_lost(change.queue, lost);
                   request.answer(std::move(stats));
                 },
                 [](auto&) {}},
      change.what);
}

void BackgroundStore::tidy_within(Duration delay) {
  const TimePoint when = std::max(executor_.now() + delay, no_tidying_before_);
  if (closed_ || (tidy_timer_.pending() && tidy_at_ <= when)) return;
  tidy_at_ = when;
  tidy_timer_.start_at(when, [this] { tidy(); });
}

void BackgroundStore::tidy() {
  {
    const std::lock_guard lock(mailbox_mutex_);
    tidy_promised_ = false;
  }
  if (!serve()) {
    tidy_within(archive_retry_delay);
    return;
  }
  const TimePoint began = executor_.now();
  try {
    const bool contended = last_read_ && began - *last_read_ < 100ms;
    const Compactor::Next next =
        compactor_.step(began, contended ? Compactor::Readers::Active : Compactor::Readers::None);
    health_.withdraw(archive_tidying);

    // While consumers read from the disk they get half of this thread, or fast publishers would starve them.
    if (contended) no_tidying_before_ = executor_.now() + std::min<Duration>(executor_.now() - began, 50ms);
    if (next == Compactor::Next::AtOnce) tidy_within(Duration::zero());
    if (next == Compactor::Next::Soon) tidy_within(Compactor::settling_time);
  } catch (const DiskError& error) {
    health_.complain(archive_tidying, error);
    tidy_within(archive_retry_delay);
  }
}

// The lost ids stay in the inventory until the replica removes them, which it does only after it has journalled a new
// replica id.
void BackgroundStore::report_lost(QueueId queue, const IdSet& lost) {
  if (!lost.empty()) on_lost_(queue, lost);
}

}  // namespace warren::cluster
