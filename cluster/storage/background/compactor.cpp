#include "cluster/storage/background/compactor.hpp"

#include <algorithm>

#include "cluster/storage/background/message_copier.hpp"

namespace warren::cluster {

Compactor::Compactor(Inventory& inventory, Occupancy& occupancy, DataFiles& files, Checkpoints& checkpoints,
                     DiskProgress& progress, std::uint64_t segment_bytes, Hooks hooks)
    : inventory_(inventory),
      occupancy_(occupancy),
      files_(files),
      checkpoints_(checkpoints),
      progress_(progress),
      segment_bytes_(segment_bytes),
      hooks_(std::move(hooks)) {}

Compactor::Next Compactor::step(TimePoint now, Readers readers) {
  const Usages& usages = occupancy_.measure();
  release_unused(usages);  // First, since on a full disk this is what makes room.
  const Next next = choose_victims(usages, now);
  if (victims_.empty()) return next;
  evacuate(usages, readers);
  return Next::AtOnce;
}

// The order keeps a copy of every message through a power cut: segments, their names, the checkpoint, then reuse.
void Compactor::checkpoint() {
  if (!names_synced_) files_.sync_names();
  names_synced_ = true;
  const auto changed = occupancy_.take_changed();
  checkpoints_.save(inventory_, changed ? &*changed : nullptr);
  ++progress_;
  hooks_.on_journal_freed(inventory_.first_generation);
  for (; !unused_segments_.empty(); unused_segments_.pop_back()) files_.remove_segment(unused_segments_.back());
  checkpoint_due_ = false;
}

// The file that was filled last is left alone, so that its messages have time to be consumed.
bool Compactor::journal_file_is_due() const { return inventory_.applied.generation - inventory_.first_generation >= 2; }

void Compactor::release_unused(const Usages& usages) {
  while (journal_file_is_due() && !usages.contains({FileKind::Journal, inventory_.first_generation})) {
    ++inventory_.first_generation;
    checkpoint_due_ = true;
  }
  std::erase_if(inventory_.segments, [&](const auto& segment) {
    if (usages.contains({FileKind::Segment, segment.first})) return false;
    unused_segments_.push_back(segment.first);
    trends_.erase(segment.first);
    fragmented_.erase({FileKind::Segment, segment.first});
    merging_.erase({FileKind::Segment, segment.first});
    checkpoint_due_ = true;
    return true;
  });
  if (checkpoint_due_) checkpoint();
}

Compactor::Next Compactor::choose_victims(const Usages& usages, TimePoint now) {
  constexpr std::size_t most_small_segments = 16;
  constexpr std::size_t segments_per_merge = 64;
  victims_.clear();
  if (journal_file_is_due()) {
    victims_.insert({FileKind::Journal, inventory_.first_generation});
    return Next::AtOnce;
  }

  if (merging_.empty() && fragmented_.size() >= segments_per_merge) merging_.swap(fragmented_);
  victims_ = merging_;

  Next next = Next::Nothing;
  std::set<FileId> small;
  std::optional<std::uint64_t> doubtful;
  for (const auto& [number, layout] : inventory_.segments) {
    const FileId file{FileKind::Segment, number};
    const std::uint64_t full_bytes = usages.at(file).usage.full_bytes;
    Trend& trend = trends_[number];
    if (trend.full_bytes != full_bytes) {
      trend.full_bytes = full_bytes;
      trend.since = now;
    }
    if (std::max(layout.message_bytes, usages.at(file).usage.plain_bytes) < segment_bytes_ / 8) small.insert(file);

    // The index does not know which payloads are still shared. But sharing only ever saves less as messages leave, so
    // the bytes in use are at most the full bytes, and at least those less what sharing saved when that was last known.
    const std::uint64_t half = layout.message_bytes / 2;
    if (full_bytes >= half + trend.saved_bytes.value_or(layout.saved_bytes)) continue;
    next = Next::Soon;
    if (now - trend.since < settling_time) continue;
    if (full_bytes < half || trend.sparse) {
      victims_.insert(file);
    } else if (!doubtful) {
      doubtful = number;
    }
  }
  if (small.size() > most_small_segments) victims_.merge(small);
  if (!doubtful || !victims_.empty()) return next;
  survey(*doubtful);
  return Next::AtOnce;
}

// A segment that passes has an eighth to lose before it is in doubt again, so it is not read after every removal.
void Compactor::survey(std::uint64_t number) {
  const std::uint64_t in_use = bytes_in_use({FileKind::Segment, number});
  ++progress_;
  Trend& trend = trends_.at(number);
  trend.sparse = in_use < inventory_.segments.at(number).message_bytes * 5 / 8;
  if (!trend.sparse) trend.saved_bytes = trend.full_bytes - std::min(trend.full_bytes, in_use);
}

// What a copy of the segment would take. Damage is left for the scrubber, or for that copy, to report.
std::uint64_t Compactor::bytes_in_use(FileId file) {
  std::uint64_t bytes = 0;
  std::set<std::uint64_t> payload_offsets;
  const auto count = [&](std::uint64_t payload_offset, std::uint64_t payload_bytes) {
    const bool is_first = payload_offsets.insert(payload_offset).second;
    bytes += is_first ? bytes_before_payload + payload_bytes : Reference::record_bytes;
  };
  IdSet lost;
  const std::set<FileId> only{file};
  for (const QueueId queue : occupancy_.queues_in(only)) {
    const QueueIndex& index = inventory_.queues.at(queue);
    for (const auto& [first, part] : index.parts_around(only)) {
      const Extent& extent = part.extent;
      if (extent.file != file) continue;
      if (extent.compressed()) {
        bytes += part.live_bytes();
        continue;
      }
      if (part.stored == 1 && extent.saved_bytes == 0) {  // This spares reading large payloads.
        count(extent.offset + bytes_before_payload, extent.bytes - bytes_before_payload);
        continue;
      }
      for (const FoundMessage& found : index.scan(files_, part, lost)) count(found.place.offset, found.place.bytes);
    }
  }
  return bytes;
}

// Leaves as many victims as one segment can take in whole: about as much as a journal file, and at least one.
void Compactor::keep_one_batch(const Usages& usages) {
  std::uint64_t bytes = 0;
  for (auto victim = victims_.begin(); victim != victims_.end(); ++victim) {
    if (victim->kind == FileKind::Journal) return;
    const FileUsage& usage = usages.at(*victim).usage;
    bytes += usage.plain_bytes + std::min(usage.full_bytes, inventory_.segments.at(victim->number).message_bytes);
    if (bytes <= std::max(inventory_.journal_file_bytes, segment_bytes_) || victim == victims_.begin()) continue;
    victims_.erase(victim, victims_.end());
    return;
  }
}

void Compactor::evacuate(const Usages& usages, Readers readers) {
  constexpr std::size_t most_cached_segments = 16;
  constexpr std::uint64_t fragment_bytes = 8 << 10;
  // Spreading messages that share much over several segments would write their payloads into each.
  const auto shares_much = [&](FileId file) {
    return usages.at(file).usage.saved_bytes > usages.at(file).usage.full_bytes / 4;
  };
  const bool whole = std::ranges::any_of(victims_, shares_much);
  if (whole) keep_one_batch(usages);

  const std::uint64_t number = inventory_.next_segment;
  SegmentWriter segment(files_, number, buffer_, progress_);
  MessageCopier copier(files_, segment);
  std::vector<std::pair<QueueId, MessageId>> moved;
  for (const QueueId queue : occupancy_.queues_in(victims_)) {
    const QueueIndex& index = inventory_.queues.at(queue);
    IdSet lost;
    for (const auto& [first, part] : index.parts_around(victims_)) {
      if (!whole && segment.plain_bytes() >= segment_bytes_) break;
      const FileId file = part.extent.file;
      if (!victims_.contains(file)) {
        segment.end_extent();
        continue;
      }
      const bool shares = usages.at(file).usage.saved_bytes > 0;
      if (part.extent.compressed() || (index.read_in_order && !shares)) {
        for (const Message& message : index.load(files_, part, lost)) segment.add_compressed(queue, message);
      } else if (!shares) {
        copier.copy(queue, index.load(files_, part, lost));
      } else {
        copier.copy(queue, file, index.scan(files_, part, lost), lost);
      }
      moved.emplace_back(queue, first);
    }
    hooks_.on_lost(queue, lost);
  }

  const SegmentLayout layout = segment.finish();
  // A long backlog or stream that nobody is reading would only push all else out of the page cache.
  if (readers == Readers::None && inventory_.segments.size() >= most_cached_segments) segment.drop_cache();
  ++progress_;
  ++inventory_.next_segment;
  names_synced_ = false;
  inventory_.segments[number] = layout;
  const bool from_journal = victims_.begin()->kind == FileKind::Journal;
  const bool fragmented = segment.plain_bytes() + layout.saved_bytes < segment.summaries().size() * fragment_bytes;
  const bool fits_a_batch = !whole || layout.message_bytes <= inventory_.journal_file_bytes / 2;
  if (from_journal && fragmented && fits_a_batch) fragmented_.insert({FileKind::Segment, number});
  for (const auto& [queue, first] : moved) occupancy_.edit(queue).forget(first);
  for (const auto& [queue, summary] : segment.summaries()) occupancy_.place(queue, summary.extent);
}

}  // namespace warren::cluster
