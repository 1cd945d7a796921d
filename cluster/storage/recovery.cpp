#include "cluster/storage/recovery.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/log.hpp"
#include "base/overloaded.hpp"
#include "cluster/storage/files/segments.hpp"
#include "cluster/storage/files/shared_payloads.hpp"
#include "cluster/storage/unlisted_segments.hpp"

namespace warren::cluster {
namespace {

struct ByteRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

// The sync of these bytes may have failed. If the system has kept their pages although it was asked to drop them, only
// writing them again makes sure that the disk has what recovery has read.
void write_again(File& file, ByteRange range) {
  if (range.begin == range.end) return;
  try {
    for (std::uint64_t at = range.begin; at < range.end; at += Extent::most_bytes) {
      std::string bytes(std::min(Extent::most_bytes, range.end - at), '\0');
      bytes.resize(file.read(at, bytes));
      file.write(at, bytes);
    }
    file.sync();
  } catch (const DiskError& error) {
    // A node must be able to start on a full disk, so that consumers can make room.
    if (!error.lacks_room()) throw;
    log::warning("the end of the journal could not be written again: {}", error.what());
  }
}

// Whether the checkpoint is older than the files around it, as after a backup was unpacked over them. To go by it would
// overwrite the newer journal files and delete the newer segments.
bool is_outdated(const Inventory& saved, const DataFiles& files) {
  std::optional<std::uint64_t> newest;
  for (std::uint64_t slot = 0; slot < DataFiles::journal_files; ++slot) {
    const auto label = files.journal_label(slot);
    if (label && label->secret == saved.secret) newest = std::max(newest.value_or(0), label->generation);
  }
  if (!newest) return false;
  if (*newest >= saved.first_generation + DataFiles::journal_files) return true;

  // A crash may leave a segment that is newer than the checkpoint, but never removes one that the checkpoint names.
  const std::vector<std::uint64_t> present = files.list_segments();
  const auto missing = [&](const auto& segment) { return !std::ranges::binary_search(present, segment.first); };
  return !present.empty() && present.back() >= saved.next_segment && std::ranges::any_of(saved.segments, missing);
}

class StoreRecovery {
 public:
  StoreRecovery(DataFiles& files, Random& random) : files_(files), random_(random) {}

  void resume(Inventory saved) {
    inventory_ = std::move(saved);
    files_.set_secret(inventory_.secret);
    for (auto& [number, layout] : inventory_.segments) {
      Summaries summaries = read_summaries(files_, number, layout);
      layout.saved_bytes = saved_bytes_of(summaries);
      place(std::move(summaries));
    }
    for (std::uint64_t i = 0; i < DataFiles::journal_files; ++i) check_size(inventory_.first_generation + i);
    read_journal();
  }

  // With no checkpoint nothing says which messages were removed, so all that can be found are taken to be held.
  Result<> salvage(std::uint64_t journal_file_bytes) {
    inventory_ = {
        .store_id = random_.id<ReplicaId>(), .secret = random_.next(), .journal_file_bytes = journal_file_bytes};
    std::optional<std::uint64_t> newest;
    for (std::uint64_t slot = 0; slot < DataFiles::journal_files; ++slot) {
      const auto label = files_.journal_label(slot);
      if (!label) continue;
      newest = std::max(newest.value_or(0), label->generation);
      inventory_.secret = label->secret;
    }
    files_.set_secret(inventory_.secret);
    if (!newest) {
      const std::vector<std::uint64_t> segments = files_.list_segments();
      if (segments.empty()) return {};
      return Error{ErrorCode::PreconditionFailed,
                   fmt::format("{} cannot be read without a checkpoint or a journal file, and none is readable: put "
                               "those back, or move the segment files away to start without their messages",
                               files_.path({FileKind::Segment, segments.front()}))};
    }

    log::error("the message store has no usable checkpoint: messages that were settled may reappear");
    any_queue_damaged_ = true;
    inventory_.first_generation = *newest - std::min(*newest, DataFiles::journal_files - 1);
    inventory_.applied = {inventory_.first_generation, Label::bytes};
    for (const std::uint64_t number : files_.list_segments()) adopt_segment(number);
    read_journal();
    return {};
  }

  Recovered finish() {
    // A flaw at the journal's end is normally a torn write. If the disk has damaged other records too, it counts as
    // damage, which may have hit any queue.
    if (ends_in_flaw_ && !damaged_queues_.empty()) any_queue_damaged_ = true;
    if (any_queue_damaged_) inventory_.store_id = random_.id<ReplicaId>();
    for (const QueueId queue : damaged_queues_) inventory_.queues.try_emplace(queue);
    std::map<QueueId, RecoveredReplica> replicas;
    for (auto& [queue, index] : inventory_.queues) {
      RecoveredReplica replica = take_stock(queue, index);
      if (!index.blank()) replicas.emplace(queue, std::move(replica));
    }
    // A generation that has been written in is never continued, since a torn write may have left records further on.
    inventory_.applied = {std::max(inventory_.applied.generation, first_unused_generation_), Label::bytes};
    return {std::move(inventory_), std::move(replicas), any_queue_damaged_ || any_lost_ || !damaged_queues_.empty()};
  }

 private:
  void place(Summaries summaries) {
    for (auto& [queue, summary] : summaries) {
      const auto index = inventory_.queues.find(queue);
      if (index == inventory_.queues.end()) continue;
      index->second.place(std::move(summary.extent));
      for (const auto& [priority, ids] : summary.priorities) {
        for (const IdRange& range : ids) priorities_[queue][priority].insert(range);
      }
    }
  }

  void adopt_segment(std::uint64_t number) {
    File* file = files_.find({FileKind::Segment, number});
    if (file == nullptr) return;
    const SegmentLayout layout{.message_bytes = file->size(), .file_bytes = file->size()};
    inventory_.segments[number] = layout;
    inventory_.next_segment = number + 1;
    Summaries found = read_summaries(files_, number, layout);
    inventory_.segments[number].saved_bytes = saved_bytes_of(found);
    for (const auto& [queue, summary] : found) {
      inventory_.queues[queue].hold(IdRanges{{summary.extent.first, summary.extent.stats.totals.messages}});
    }
    place(std::move(found));
  }

  void check_size(std::uint64_t generation) {
    File* file = files_.journal(generation);
    if (file != nullptr && file->size() >= inventory_.journal_file_bytes) return;
    log::error("{} is missing or cut short", files_.path({FileKind::Journal, generation}));
    if (generation >= inventory_.applied.generation) any_queue_damaged_ = true;
  }

  void read_journal() {
    for (std::uint64_t i = 0; i < DataFiles::journal_files; ++i) {
      const FileId id{FileKind::Journal, inventory_.first_generation + i};
      File* file = files_.journal(id.number);
      if (file == nullptr) continue;
      // After a kill, what is about to be read may be only in the page cache. After a failed sync it will stay there.
      file->sync();
      file->drop_cache();
      if (label_of(id.number)) first_unused_generation_ = id.number + 1;

      const JournalPosition applied = inventory_.applied;
      const std::uint64_t replay_from = id.number == applied.generation ? applied.offset : Label::bytes;
      locate(*file, id, id.number < applied.generation ? file->size() : replay_from);
      if (id.number >= applied.generation) write_again(*file, replay(*file, id, replay_from));
      place(std::exchange(found_, {}));
      payloads_ = PayloadChecker();
    }
  }

  std::optional<Label> label_of(std::uint64_t generation) const {
    const auto label = files_.journal_label(generation);
    return label && label->generation == generation && label->secret == inventory_.secret ? label : std::nullopt;
  }

  // The checkpoint already reflects these records. They only tell where its messages lie.
  void locate(File& file, FileId id, std::uint64_t end) {
    RecordScanner scanner(file, files_.salt(id), Label::bytes, end);
    while (auto record = scanner.next()) {
      first_unused_generation_ = id.number + 1;
      note_place(id, *record);
    }
  }

  // A flaw in what is known to have been synced is damage. Any other is a torn write, and the end of this file.
  // Returns the bytes that it applied although no seal follows them.
  ByteRange replay(File& file, FileId id, std::uint64_t from) {
    ByteRange unsealed{from, from};
    const auto next_label = label_of(id.number + 1);
    std::uint64_t synced_end = next_label ? next_label->previous_end : 0;
    bool searched = false;
    const auto was_synced = [&](std::uint64_t offset) {
      if (!std::exchange(searched, true)) synced_end = std::max(synced_end, last_seal(file, id, offset));
      return offset < synced_end;
    };

    RecordScanner scanner(file, files_.salt(id), from, file.size());
    for (std::uint64_t expected = from;;) {
      auto record = scanner.next();
      if (record) first_unused_generation_ = id.number + 1;
      if (!record || record->offset != expected) {
        if (!(record ? was_synced(expected) : expected < synced_end)) {
          if (record) ends_in_flaw_ = true;
          return unsealed;
        }
        note_damage(id, expected, std::nullopt);
        if (!record || !was_synced(record->offset)) return unsealed;
      }
      if (record->body) {
        apply(*record, *record->body);
        note_place(id, *record);
        unsealed.end = record->end;
        if (std::holds_alternative<Seal>(*record->body)) unsealed.begin = record->end;
      } else if (was_synced(record->offset)) {
        note_damage(id, record->offset, record->queue);
      } else {
        ends_in_flaw_ = true;
        return unsealed;
      }
      expected = record->end;
    }
  }

  // The end of the last seal, or zero.
  std::uint64_t last_seal(File& file, FileId id, std::uint64_t from) const {
    std::uint64_t end = 0;
    RecordScanner scanner(file, files_.salt(id), from, file.size());
    while (const auto record = scanner.next()) {
      if (record->body && std::holds_alternative<Seal>(*record->body)) end = record->end;
    }
    return end;
  }

  // A reference to a damaged payload gets no place, so its message counts as lost if it is still held at the end.
  void note_place(FileId file, Record& record) {
    const std::optional<FoundMessage> found = record.take_message();
    if (!found || (found->is_reference && !payloads_.is_sound(*files_.journal(file.number), found->place))) return;
    const auto index = inventory_.queues.find(record.queue);
    summarise(found_, record.queue, *found, file, record.offset,
              index != inventory_.queues.end() ? &index->second.held() : nullptr);
  }

  void note_damage(FileId file, std::uint64_t offset, std::optional<QueueId> queue) {
    log::error("{} is damaged at byte {}: what was written there is lost", files_.path(file), offset);
    if (!queue) any_queue_damaged_ = true;
    if (queue && *queue) damaged_queues_.insert(*queue);
  }

  void apply(const Record& record, const RecordBody& body) {
    auto& queues = inventory_.queues;
    const auto hold = [&](const Message& message) { queues[record.queue].hold(IdRanges{{message.id, 1}}); };
    std::visit(Overloaded{hold, [&](const Reference& reference) { hold(reference.message); },
                          [&](const Removal& removal) { queues[record.queue].remove(removal.ids); },
                          [&](const Renewal& renewal) { queues[record.queue].id = renewal.id; },
                          [&](const ReplicaDeleted&) { queues.erase(record.queue); }, [](const auto&) {}},
               body);
  }

  RecoveredReplica take_stock(QueueId queue, QueueIndex& index) {
    IdSet lost = index.unplaced();
    const Totals totals = index.stats(files_, lost).totals;
    index.remove(lost);
    if (!lost.empty()) {
      any_lost_ = true;
      log::error("queue {} lost {} unreadable messages on this node, and keeps {}", queue.value(), lost.size(),
                 index.held().size());
    }
    std::optional<Loss> loss;
    if (any_queue_damaged_) {
      index.id = {};
    } else if (!lost.empty() || damaged_queues_.contains(queue)) {
      if (!damaged_queues_.contains(queue)) loss = {index.id ? index.id : inventory_.store_id, std::move(lost)};
      index.id = random_.id<ReplicaId>();
    }

    auto& priorities = priorities_[queue];
    for (auto& [priority, ids] : priorities) ids.intersect(index.held());
    return {index.id ? index.id : inventory_.store_id,
            index.held(),
            std::move(priorities),
            totals,
            index.highest(),
            std::move(loss)};
  }

  DataFiles& files_;
  Random& random_;
  Inventory inventory_;
  Summaries found_;
  PayloadChecker payloads_;  // For the journal file that is being read.
  std::map<QueueId, std::map<std::uint8_t, IdSet>> priorities_;
  std::set<QueueId> damaged_queues_;
  bool any_queue_damaged_ = false;
  bool any_lost_ = false;
  bool ends_in_flaw_ = false;
  std::uint64_t first_unused_generation_ = 0;
};

}  // namespace

Result<Recovered> rebuild_inventory(DataFiles& files, Checkpoints& checkpoints, Random& random,
                                    std::uint64_t journal_file_bytes) {
  auto saved = checkpoints.load();
  WARREN_TRY(saved);
  StoreRecovery recovery(files, random);
  if (auto& inventory = *saved; !inventory) {
    WARREN_TRY(recovery.salvage(journal_file_bytes));
  } else if (is_outdated(*inventory, files)) {
    log::error("the checkpoints of the message store are older than its other files");
    WARREN_TRY(recovery.salvage(inventory->journal_file_bytes));
  } else {
    recovery.resume(std::move(*inventory));
  }
  return recovery.finish();
}

Result<Recovered> recover_store(DataFiles& files, Checkpoints& checkpoints, Random& random,
                                std::uint64_t journal_file_bytes) {
  auto recovered = rebuild_inventory(files, checkpoints, random, journal_file_bytes);
  WARREN_TRY(recovered);
  Inventory& inventory = recovered->inventory;
  keep_doubtful_segments(files, inventory, recovered->found_damage);

  // The new ids are saved before the traces of damage are mended, or a crash in between would hide the loss.
  checkpoints.save(inventory);
  files.restore_journal(inventory.journal_file_bytes);
  remove_unlisted_segments(files, inventory);
  return recovered;
}

}  // namespace warren::cluster
