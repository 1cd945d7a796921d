#include "cluster/storage/scrubber.hpp"

#include <algorithm>
#include <utility>

namespace warren::cluster {
namespace {

// Recovery trusts the segments' summaries, so the pass after a start is the faster one.
constexpr Duration first_pass_time_per_mebibyte = 50ms;
constexpr Duration later_pass_time_per_mebibyte = 250ms;
constexpr Duration pause_between_files = 200ms;
constexpr Duration pause_between_passes = 10s;
constexpr DiskHealth::Source scrubbing{DiskHealth::Part::Scrubbing};

}  // namespace

Scrubber::Scrubber(Executor& executor, const Inventory& inventory, DataFiles& files, DiskHealth& health, Hooks hooks)
    : inventory_(inventory), files_(files), health_(health), hooks_(std::move(hooks)), timer_(executor) {}

void Scrubber::start() {
  timer_.start(pause_between_files, [this] { begin_pass(); });
}

void Scrubber::begin_pass() {
  next_ = {first_pass_ ? FileKind::Segment : FileKind::Journal, 0};  // Recovery has just read the journal.
  end_generation_ = inventory_.applied.generation + 1;
  end_segment_ = inventory_.next_segment;
  step();
}

void Scrubber::step() {
  Duration pause = pause_between_files;
  if (!hooks_.catch_up()) return timer_.start(pause, [this] { step(); });
  const auto file = next_file();
  if (!file) {
    health_.withdraw(scrubbing);
    first_pass_ = false;
    return timer_.start(pause_between_passes, [this] { begin_pass(); });
  }
  try {
    const auto mebibytes = static_cast<std::int64_t>(check(*file) >> 20);
    pause = std::max(pause, mebibytes * (first_pass_ ? first_pass_time_per_mebibyte : later_pass_time_per_mebibyte));
    next_ = {file->kind, file->number + 1};
    health_.withdraw(scrubbing);
  } catch (const DiskError& error) {
    health_.complain(scrubbing, error);  // An error is no proof that the messages are gone, so it is tried again.
  }
  timer_.start(pause, [this] { step(); });
}

std::optional<FileId> Scrubber::next_file() const {
  const std::uint64_t generation = std::max(next_.number, inventory_.first_generation);
  if (next_.kind == FileKind::Journal && generation < end_generation_) return FileId{FileKind::Journal, generation};
  const auto segment = inventory_.segments.lower_bound(next_.kind == FileKind::Segment ? next_.number : 0);
  if (segment == inventory_.segments.end() || segment->first >= end_segment_) return std::nullopt;
  return FileId{FileKind::Segment, segment->first};
}

// Returns how many bytes it read.
std::uint64_t Scrubber::check(FileId file) {
  std::uint64_t bytes = 0;
  for (const auto& [queue, index] : inventory_.queues) {
    IdSet lost;
    for (const auto& [first, part] : index.parts()) {
      if (part.extent.file != file || index.held().count_between(first, part.extent.end) == 0) continue;
      // The page cache may still have what the disk has lost.
      if (File* found = bytes == 0 ? files_.find(file) : nullptr) found->drop_cache();
      index.load(files_, part, lost);
      bytes += part.extent.bytes;
    }
    hooks_.on_lost(queue, lost);
  }
  return bytes;
}

}  // namespace warren::cluster
