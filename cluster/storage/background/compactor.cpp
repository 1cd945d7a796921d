#include "cluster/storage/background/compactor.hpp"

#include "cluster/storage/files/segments.hpp"

namespace warren::cluster {

Compactor::Compactor(Inventory& inventory, DataFiles& files, Checkpoints& checkpoints, DiskProgress& progress,
                     std::uint64_t segment_bytes, Hooks hooks)
    : inventory_(inventory),
      files_(files),
      checkpoints_(checkpoints),
      progress_(progress),
      segment_bytes_(segment_bytes),
      hooks_(std::move(hooks)) {}

Compactor::Next Compactor::step(TimePoint now) {
  const LiveBytes live = measure();
  release_unused(live);  // First, since on a full disk this is what makes room.
  const Next next = choose_victims(live, now);
  if (victims_.empty()) return next;
  evacuate();
  return Next::AtOnce;
}

// The order keeps a copy of every message through a power cut: segments, their names, the checkpoint, then reuse.
void Compactor::checkpoint() {
  if (!names_synced_) files_.sync_names();
  names_synced_ = true;
  checkpoints_.save(inventory_);
  ++progress_;
  hooks_.on_journal_freed(inventory_.first_generation);
  for (; !unused_segments_.empty(); unused_segments_.pop_back()) files_.remove_segment(unused_segments_.back());
  checkpoint_due_ = false;
}

Compactor::LiveBytes Compactor::measure() {
  LiveBytes live;
  for (auto& [queue, index] : inventory_.queues) {
    index.sweep();
    for (const auto& [first, part] : index.parts()) live[part.extent.file] += part.live_bytes();
  }
  std::erase_if(inventory_.queues, [](const auto& entry) { return entry.second.blank(); });
  return live;
}

// The file that was filled last is left alone, so that its messages have time to be consumed.
bool Compactor::journal_file_is_due() const { return inventory_.applied.generation - inventory_.first_generation >= 2; }

void Compactor::release_unused(const LiveBytes& live) {
  while (journal_file_is_due() && !live.contains({FileKind::Journal, inventory_.first_generation})) {
    ++inventory_.first_generation;
    checkpoint_due_ = true;
  }
  std::erase_if(inventory_.segments, [&](const auto& segment) {
    if (live.contains({FileKind::Segment, segment.first})) return false;
    unused_segments_.push_back(segment.first);
    trends_.erase(segment.first);
    fragmented_.erase({FileKind::Segment, segment.first});
    merging_.erase({FileKind::Segment, segment.first});
    checkpoint_due_ = true;
    return true;
  });
  if (checkpoint_due_) checkpoint();
}

Compactor::Next Compactor::choose_victims(const LiveBytes& live, TimePoint now) {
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
  for (const auto& [number, layout] : inventory_.segments) {
    const FileId file{FileKind::Segment, number};
    Trend& trend = trends_[number];
    if (trend.live_bytes != live.at(file)) trend = {.live_bytes = live.at(file), .since = now};
    if (layout.message_bytes < segment_bytes_ / 8) small.insert(file);
    if (trend.live_bytes >= layout.message_bytes / 2) continue;
    if (now - trend.since >= settling_time) victims_.insert(file);
    next = Next::Soon;
  }
  if (small.size() > most_small_segments) victims_.merge(small);
  return next;
}

void Compactor::evacuate() {
  constexpr std::uint64_t fragment_bytes = 8 << 10;
  const std::uint64_t number = inventory_.next_segment;
  SegmentWriter segment(files_, number, progress_);
  std::vector<std::pair<QueueId, MessageId>> moved;
  for (const auto& [queue, index] : inventory_.queues) {
    IdSet lost;
    for (const auto& [first, part] : index.parts()) {
      if (segment.bytes() >= segment_bytes_) break;
      if (!victims_.contains(part.extent.file)) {
        segment.end_extent();
        continue;
      }
      for (const Message& message : index.load(files_, part, lost)) segment.add(queue, message);
      moved.emplace_back(queue, first);
    }
    hooks_.on_lost(queue, lost);
  }

  const SegmentLayout layout = segment.finish();
  ++progress_;
  ++inventory_.next_segment;
  names_synced_ = false;
  inventory_.segments[number] = layout;
  const bool from_journal = victims_.begin()->kind == FileKind::Journal;
  if (from_journal && layout.message_bytes < segment.summaries().size() * fragment_bytes) {
    fragmented_.insert({FileKind::Segment, number});
  }
  for (const auto& [queue, first] : moved) inventory_.queues.at(queue).forget(first);
  for (const auto& [queue, summary] : segment.summaries()) inventory_.queues.at(queue).place(summary.extent);
}

}  // namespace warren::cluster
