#include "cluster/storage/journal/journal.hpp"

#include <algorithm>

#include "base/log.hpp"

namespace warren::cluster {
namespace {

constexpr Duration journal_retry_delay = 100ms;
constexpr Duration longest_wait_for_spare = 2s;
constexpr DiskHealth::Source journal_writing{DiskHealth::Part::Journal};

// Bounds how long the first change of a group waits for the last.
constexpr std::uint64_t most_group_bytes = std::uint64_t{4} << 20;

// Bounds the background store's index while messages come one by one, or for many queues in turn.
constexpr std::size_t most_extents_per_file = 16384;

// Bounds the removals that are kept in memory in case their sync fails.
constexpr std::uint64_t most_unsynced_bytes = std::uint64_t{256} << 10;

// A larger group's answers keep a loop busy for long, and the journal had better be free for the next group meanwhile.
constexpr std::uint64_t most_bytes_to_hand_off = std::uint64_t{32} << 10;

constexpr std::uint64_t seal_bytes = 25;

std::optional<RecordBody> record_for(const Change& change) {
  return std::visit(
      []<class What>(const What& what) -> std::optional<RecordBody> {
        if constexpr (std::is_same_v<What, Removal> || std::is_same_v<What, Renewal> ||
                      std::is_same_v<What, ReplicaDeleted> || std::is_same_v<What, Room>) {
          return what;
        }
        return std::nullopt;
      },
      change.what);
}

std::uint64_t journal_bytes_for(const Change& change) {
  if (const auto* addition = std::get_if<Addition>(&change.what)) {
    std::uint64_t bytes = addition->record_bytes;
    for (std::size_t i = 0; i < addition->places.size(); ++i) bytes -= addition->size_of(i).saved_bytes;
    return bytes;
  }
  const auto record = record_for(change);
  return record ? record_bytes(*record) : 0;
}

WrittenAddition write_addition(RecordWriter& out, std::uint64_t generation, QueueId queue, const Addition& addition) {
  Extent extent{.file = {FileKind::Journal, generation}, .offset = out.offset()};
  IdRanges ids;
  for (std::size_t i = 0; i < addition.messages.size(); ++i) {
    const Message& message = addition.messages[i];
    if (const PayloadPlace* place = addition.place_of(i)) {
      out.add(queue, Reference{message, *place});
    } else {
      out.add(queue, message);
    }
    extent.add(message, addition.size_of(i));
    add_to(ids, message.id);
  }
  return {std::move(extent), std::move(ids), addition.read_in_order};
}

template <class... Kinds>
bool is_one_of(const Change& change) {
  return (std::holds_alternative<Kinds>(change.what) || ...);
}

}  // namespace

Journal::Journal(Executor& executor, const Inventory& inventory, DataFiles& files, DiskHealth& health)
    : executor_(executor),
      files_(files),
      health_(health),
      file_bytes_(inventory.journal_file_bytes),
      capacity_(file_bytes_),
      first_generation_(inventory.first_generation),
      position_(inventory.applied),
      finder_(file_bytes_),
      commit_soon_(executor, [this] { commit(); }),
      retry_timer_(executor),
      spare_timer_(executor) {}

void Journal::submit(ChangeList changes) {
  executor_.post(lifetime_.guard([this, changes = std::move(changes)]() mutable {
    if (closed_) return;
    for (Change& change : changes) overtaking_.admit(std::move(change), pending_);
    if (!retry_timer_.pending()) commit_soon_.request();
  }));
}

void Journal::reuse_before(std::uint64_t generation) {
  executor_.post(lifetime_.guard([this, generation] {
    first_generation_ = generation;
    if (has_spare_file()) stop_waiting_for_spare();
    commit_soon_.request();
  }));
}

void Journal::close(Completion<> done) {
  executor_.post(lifetime_.guard([this, done = std::move(done)] {
    on_closed_ = done;
    overtaking_.finish(pending_);
    pending_.push_back({.what = SyncRequest{}});
    commit_soon_.request();
  }));
}

void Journal::commit() {
  retry_timer_.cancel();
  if (closed_) return;
  if (const auto cause = write_pending()) {
    overtaking_.finish(pending_);  // What it holds back may be the removals that make room.
    pass_on_removals();
    if (on_closed_) finish_closing(Error{ErrorCode::Io, *cause});
  } else if (pending_.empty()) {
    if (on_closed_) finish_closing({});
    if (overtaking_.has_room()) submit({});  // The next slice comes after the changes that have arrived meanwhile.
    return;
  }
  retry_timer_.start(journal_retry_delay, [this] { commit(); });
}

// Returns what failed, if anything. Having to wait for the background store to free a file is no failure.
std::optional<std::string> Journal::write_pending() {
  bool sliced = false;
  while (!broken_ && (!pending_.empty() || (overtaking_.has_room() && !std::exchange(sliced, true)))) {
    if (position_.generation - first_generation_ >= DataFiles::journal_files) {
      return health_.complaint({DiskHealth::Part::Tidying});
    }
    try {
      pending_.empty() ? overtaking_.write_slice(file(), file_bytes_ / 8, pending_) : commit(next_group());
      ++health_.progress();
      health_.withdraw(journal_writing);
    } catch (const DiskError& error) {
      health_.complain(journal_writing, error);
      unsynced_in_doubt_ = true;
      if (!error.lacks_room()) broken_ = error.what();
      return error.what();
    }
  }
  return broken_;
}

Journal::Group Journal::next_group() {
  Group group;
  std::size_t extents = extents_in_file_;
  while (group.changes < pending_.size()) {
    const bool planned = group.changes < planned_;
    const bool shares = !planned && shares_payloads_ && is_one_of<Addition>(pending_[group.changes]);
    if (shares && !find_payloads(group.changes)) continue;
    const Change& change = pending_[group.changes];
    const std::uint64_t bytes = journal_bytes_for(change);
    const std::uint64_t offset = position_.offset + group.bytes;

    // However large a file's first message is, there is room after it for the references of other queues. And a file
    // grows for as long as a payload is being written into it.
    const bool first = offset == Label::bytes && (shares || is_one_of<Room>(change));
    const bool grows = first || overtaking_.has_room();
    if (grows) capacity_ = std::max(capacity_, offset + bytes + seal_bytes + file_bytes_ / 8);
    const bool fits = offset + bytes + seal_bytes <= capacity_ && (extents < most_extents_per_file || grows || planned);
    // A change that is larger than a journal file gets a file to itself, which grows to fit it.
    group.fills_file = group.fills_file || (bytes > 0 && !fits);
    if (bytes > 0 && ((!fits && offset > Label::bytes) || group.bytes >= most_group_bytes)) break;

    if (shares) finder_.remember(change.queue, std::get<Addition>(change.what), offset);
    if (is_one_of<Room>(change)) overtaking_.on_room(offset + bytes);
    if (overtaking_.written_at()) overtaking_.finish(pending_);
    planned_ = std::max(planned_, ++group.changes);
    group.bytes += bytes;
    group.sync = group.sync || is_one_of<Addition, Renewal, ReplicaDeleted, Room, SyncRequest>(change);
    if (is_one_of<Addition>(change)) ++extents;
  }
  group.sync = group.sync || group.fills_file || position_.offset + group.bytes - synced_end_ > most_unsynced_bytes;
  return group;
}

// For the addition at this index. Returns false if it has been held back instead, so that others can overtake it.
bool Journal::find_payloads(std::size_t index) {
  Change& change = pending_[index];
  auto& addition = std::get<Addition>(change.what);
  if (const auto offset = overtaking_.written_at()) {
    WARREN_CHECK(index == 0 && may_be_overtaken(change), "a message comes next once its payload is written");
    finder_.found_at(change.queue, addition, *offset);
    return true;
  }
  finder_.find(change.queue, addition, file());
  const bool troubled = removals_passed_ > 0 || on_closed_;
  if (troubled || !may_be_overtaken(change) || !addition.places.empty()) return true;
  hold_back(index);
  return false;
}

// A large message waits while it would use up the last free file, for then all queues would have to wait. It does not
// wait long, since the background store may be unable to free one until its queue's removals are written.
void Journal::hold_back(std::size_t index) {
  overtaking_.hold_back(pending_, index, std::exchange(waited_for_spare_, false) || has_spare_file());
  if (!overtaking_.is_waiting() || spare_timer_.pending()) return;
  spare_timer_.start(longest_wait_for_spare, [this] {
    waited_for_spare_ = overtaking_.is_waiting();
    stop_waiting_for_spare();
  });
}

void Journal::stop_waiting_for_spare() {
  spare_timer_.cancel();
  if (!overtaking_.is_waiting()) return;
  overtaking_.finish(pending_);
  commit_soon_.request();
}

// A large message takes the next file, and what follows it the one after that.
bool Journal::has_spare_file() const { return position_.generation + 2 - first_generation_ < DataFiles::journal_files; }

// The journal's position moves only once the group is synced, so a write that failed is repeated byte for byte.
void Journal::commit(const Group& group) {
  if (unsynced_in_doubt_) write_unsynced_again();
  std::uint64_t end = position_.offset;
  ChangeList written = write(group, end);
  const bool syncing = group.sync && !synced_;
  if (syncing) {
    prepare_blocks(end);
    sync_file();
    synced_ = true;
    synced_end_ = end;
    unsynced_.clear();
  } else {
    for (const Change& change : written) {
      if (auto record = record_for(change)) unsynced_.emplace_back(change.queue, std::move(*record));
    }
  }
  const std::uint64_t group_bytes = end - std::exchange(position_.offset, end);
  extents_in_file_ += static_cast<std::size_t>(std::ranges::count_if(written, is_one_of<WrittenAddition>));

  // The background store hears first: a loop may evict a message and ask for it as soon as it has the completion.
  const bool surveyed = std::ranges::any_of(written, is_one_of<StatsRequest>);
  background_store_->follow(std::move(written), position_,
                            surveyed ? BackgroundStore::Urgency::Now : BackgroundStore::Urgency::Whenever);
  finder_.end_group();
  answer(group.changes, group_bytes);
  WARREN_CHECK(planned_ == group.changes, "a group that is tried again is no shorter");
  planned_ = 0;
  removals_passed_ = 0;
  awaiting_renewal_.clear();
  if (syncing) seal();

  if (!group.fills_file) return;
  previous_end_ = std::exchange(synced_end_, 0);
  position_ = {position_.generation + 1, Label::bytes};
  capacity_ = file_bytes_;
  extents_in_file_ = 0;
  finder_.end_file();
  labelled_ = false;
  unsynced_.clear();
  background_store_->follow({}, position_, BackgroundStore::Urgency::Whenever);
}

// Tells the loops of the batches among the first changes, and forgets those.
void Journal::answer(std::size_t changes, std::uint64_t bytes) {
  const auto done = pending_.begin() + static_cast<std::ptrdiff_t>(changes);
  const bool syncs_again = done != pending_.end() || overtaking_.has_room();  // A hand-off would wait for that.
  const bool hands_off = !syncs_again && bytes <= most_bytes_to_hand_off;
  for (auto change = pending_.begin(); change != done; ++change) {
    auto* batch = std::get_if<BatchDone>(&change->what);
    if (batch == nullptr) continue;
    hands_off ? batch->loop->hand_off(std::move(batch->task)) : batch->loop->post(std::move(batch->task));
  }
  pending_.erase(pending_.begin(), done);
}

void Journal::sync_file() {
  const TimePoint start = executor_.now();
  file().sync();
  const Duration taken = executor_.now() - start;
  ++syncs_;
  const std::scoped_lock lock(sync_times_mutex_);
  sync_times_.record(microseconds_in(taken));
}

TimeHistogram Journal::sync_times() const {
  const std::scoped_lock lock(sync_times_mutex_);
  return sync_times_;
}

ChangeList Journal::write(const Group& group, std::uint64_t& end) {
  if (group.bytes > 0) {
    synced_ = false;
    if (!labelled_) write_label();
  }
  ChangeList written;
  RecordWriter out = writer(position_.offset);
  for (std::size_t i = 0; i < group.changes; ++i) {
    const Change& change = pending_[i];
    if (const auto* addition = std::get_if<Addition>(&change.what)) {
      written.push_back({change.queue, write_addition(out, position_.generation, change.queue, *addition)});
    } else if (!is_one_of<SyncRequest, BatchDone>(change)) {
      if (const auto record = record_for(change)) out.add(change.queue, *record);
      if (!is_one_of<Room>(change)) written.push_back(change);
    }
  }
  out.flush();
  end = out.offset();
  WARREN_CHECK(end == position_.offset + group.bytes, "records are as long as was reckoned");
  return written;
}

void Journal::write_unsynced_again() {
  if (synced_end_ == 0) labelled_ = false;
  if (!unsynced_.empty()) {
    synced_ = false;
    if (!labelled_) write_label();
    RecordWriter out = writer(std::max(synced_end_, Label::bytes));
    for (const auto& [queue, record] : unsynced_) out.add(queue, record);
    out.flush();
    WARREN_CHECK(out.offset() == position_.offset, "records are written again where they were");
  }
  unsynced_in_doubt_ = false;
}

void Journal::write_label() {
  if (file().size() > file_bytes_) {
    file().resize(file_bytes_);
    prepared_[position_.generation % prepared_.size()] = 0;
  }
  RecordWriter out(file(), Salt(), 0, buffer_, health_.progress());
  out.add({}, Label{.secret = files_.secret(), .generation = position_.generation, .previous_end = previous_end_});
  out.flush();
  labelled_ = true;
}

// A sync that gives a file new blocks must also commit the file system's own journal. Zeros written ahead make one
// small sync in hundreds pay for that, instead of one in ten.
void Journal::prepare_blocks(std::uint64_t end) {
  constexpr std::uint64_t step_bytes = std::uint64_t{256} << 10;
  std::uint64_t& prepared = prepared_[position_.generation % prepared_.size()];
  if (end <= prepared || end >= file_bytes_ || end - position_.offset > step_bytes / 8) return;
  prepared = std::min(file_bytes_, end + step_bytes);
  try {
    file().write(end, std::string(prepared - end, '\0'));
  } catch (const DiskError& error) {
    log::debug("the journal could not be prepared: {}", error.what());
  }
}

// The seal is not synced for its own sake. Without it, recovery merely takes a flaw in the last group for a torn write.
void Journal::seal() {
  try {
    RecordWriter out = writer(position_.offset);
    out.add({}, Seal{});
    out.flush();
    position_.offset = out.offset();
    unsynced_.emplace_back(QueueId{}, Seal{});
  } catch (const DiskError& error) {
    log::debug("the journal could not be sealed: {}", error.what());
  }
}

// A full disk is relieved only by removals, which would otherwise wait behind the additions that do not fit. They
// never pass a new replica id, so that no checkpoint shows the old id with fewer messages.
void Journal::pass_on_removals() {
  ChangeList removals;
  for (; removals_passed_ < pending_.size(); ++removals_passed_) {
    const Change& change = pending_[removals_passed_];
    if (is_one_of<Renewal>(change)) awaiting_renewal_.insert(change.queue);
    if (is_one_of<Removal, ReplicaDeleted>(change) && !awaiting_renewal_.contains(change.queue)) {
      removals.push_back(change);
    }
  }
  if (!removals.empty()) background_store_->follow(std::move(removals), position_, BackgroundStore::Urgency::Whenever);
}

void Journal::finish_closing(Result<> result) {
  closed_ = true;
  background_store_->close([result = std::move(result), done = std::move(on_closed_)](const Result<>& saved) {
    done(result ? saved : result);
  });
}

RecordWriter Journal::writer(std::uint64_t offset) {
  const Salt salt = files_.salt({FileKind::Journal, position_.generation});
  return {file(), salt, offset, buffer_, health_.progress()};
}

}  // namespace warren::cluster
