#include "cluster/storage/files/queue_index.hpp"

#include <algorithm>

namespace warren::cluster {

void QueueIndex::hold(const IdRanges& ids) {
  for (const IdRange& range : ids) {
    held_.insert(range);
    raise_highest(range.last());
  }
}

void QueueIndex::remove(const IdRanges& ids) {
  for (const IdRange& range : ids) {
    if (held_.erase(range) > 0) swept_ = false;
    raise_highest(range.last());
  }
}

void QueueIndex::place(Extent extent) {
  const MessageId first = extent.first;
  const std::uint64_t count = extent.stats.totals.messages;
  if (!parts_.empty() && first < parts_.rbegin()->second.extent.end) {
    split_at(first);
    split_at(extent.end);
    parts_.erase(parts_.lower_bound(first), parts_.lower_bound(extent.end));
  }
  parts_.emplace_hint(parts_.end(), first, Part{.extent = std::move(extent), .stored = count, .live = count});
  swept_ = false;
}

void QueueIndex::split_at(MessageId id) {
  const auto after = parts_.lower_bound(id);
  if (after == parts_.begin()) return;
  Part& lower = std::prev(after)->second;
  if (lower.extent.end <= id) return;

  // The old statistics describe neither half. Empty ones match no count, so both halves will be read again.
  lower.extent.stats = {};
  Part upper = lower;
  lower.extent.end = id;
  upper.extent.first = id;
  parts_.emplace_hint(after, id, std::move(upper));
}

void QueueIndex::sweep() {
  if (std::exchange(swept_, true)) return;
  for (auto& [first, part] : parts_) part.live = held_.count_between(first, part.extent.end);
  std::erase_if(parts_, [](const auto& entry) { return entry.second.live == 0; });
}

IdSet QueueIndex::unplaced() const {
  IdSet ids = held_;
  for (const auto& [first, part] : parts_) {
    for (const IdRange& range : held_.ranges_between(first, part.extent.end)) ids.erase(range);
  }
  return ids;
}

const QueueIndex::Part* QueueIndex::part_for(MessageId id) const {
  const auto after = parts_.upper_bound(id);
  if (after == parts_.begin()) return nullptr;
  const Part& part = std::prev(after)->second;
  return id < part.extent.end ? &part : nullptr;
}

Messages QueueIndex::load(DataFiles& files, const Part& part, IdSet& lost) const {
  IdSet expected(held_.ranges_between(part.extent.first, part.extent.end));
  Messages messages = files.load(part.extent);
  std::erase_if(messages, [&](const Message& message) { return !expected.erase(message.id); });
  lost.insert(expected);
  return messages;
}

Messages QueueIndex::read(DataFiles& files, const IdRanges& ids, std::size_t most_bytes, IdSet& lost) const {
  constexpr int most_extents_per_read = 256;
  IdSet wanted(ids);
  wanted.intersect(held_);
  Messages found;
  std::size_t bytes = 0;
  for (int extents = 0; const auto next = wanted.first(); ++extents) {
    const Part* part = part_for(*next);
    if (part == nullptr) {
      lost.insert(*next);
      wanted.erase(*next);
      continue;
    }
    // A read ends only between extents, so that the next read need not load the same extent again.
    if (!found.empty() && (bytes + part->live_bytes() > most_bytes || extents >= most_extents_per_read)) break;
    // A payload is a slice that keeps its whole extent in memory, so it is copied if most of the extent is not wanted.
    const bool sparse = 2 * wanted.count_between(part->extent.first, part->extent.end) < part->stored;
    for (Message& message : load(files, *part, lost)) {
      if (!wanted.erase(message.id)) continue;
      bytes += message.payload.size();
      if (sparse) message.payload = Bytes::copy_of(message.payload.view());
      found.push_back(std::move(message));
      if (bytes >= most_bytes) return found;
    }
    wanted.erase(lost);
  }
  return found;
}

MessageStats QueueIndex::stats(DataFiles& files, IdSet& lost) {
  sweep();
  MessageStats sum;
  for (auto& [first, part] : parts_) {
    // What a part holds only ever shrinks, so the same count means the same messages.
    if (part.extent.stats.totals.messages != part.live) {
      MessageStats fresh;
      for (const Message& message : load(files, part, lost)) fresh.add(message);
      part.extent.stats = std::move(fresh);
    }
    sum.add(part.extent.stats);
  }
  return sum;
}

}  // namespace warren::cluster
