#include "cluster/storage/background/scrubber.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace warren::cluster {
namespace {

// Recovery trusts the segments' summaries, so the pass after a start is the faster one.
constexpr Duration first_pass_time_per_mebibyte = 50ms;
constexpr Duration later_pass_time_per_mebibyte = 250ms;
constexpr Duration pause_between_files = 200ms;
constexpr Duration pause_between_passes = 10s;
constexpr DiskHealth::Source scrubbing{DiskHealth::Part::Scrubbing};

// The cached pages of a segment are dropped all at once, and those of a journal file as they are read.
PayloadChecker checker_for(FileId file) {
  return PayloadChecker(file.kind == FileKind::Journal ? ReadFrom::Disk : ReadFrom::Anywhere);
}

}  // namespace

Scrubber::Scrubber(Executor& executor, const Inventory& inventory, const Occupancy& occupancy, DataFiles& files,
                   DiskHealth& health, Hooks hooks)
    : inventory_(inventory),
      occupancy_(occupancy),
      files_(files),
      health_(health),
      hooks_(std::move(hooks)),
      timer_(executor),
      verification_timer_(executor) {}

void Scrubber::start() {
  timer_.start(pause_between_files, [this] { begin_pass(); });
}

void Scrubber::stop() {
  timer_.cancel();
  verification_timer_.cancel();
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

// Drops cached pages, which may still have what the disk has lost. In a journal file only this extent is dropped, and
// it is read back at once: a small write to a page that is not cached would have to wait for a read.
void Scrubber::bypass_cache(const Extent& extent, bool first_in_file) {
  File* file = files_.find(extent.file);
  if (file == nullptr) return;
  if (extent.file.kind == FileKind::Journal) {
    file->drop_cache(extent.offset, extent.bytes);
  } else if (first_in_file) {
    file->drop_cache();
  }
}

// Returns how many bytes it read.
std::uint64_t Scrubber::check(FileId file) {
  std::uint64_t bytes = 0;
  PayloadChecker payloads = checker_for(file);
  const std::set<FileId> only{file};
  for (const QueueId queue : occupancy_.queues_in(only)) {
    const QueueIndex& index = inventory_.queues.at(queue);
    IdSet lost;
    for (const auto& [first, part] : index.parts_around(only)) {
      if (part.extent.file != file || index.held().count_between(first, part.extent.end) == 0) continue;
      bypass_cache(part.extent, bytes == 0);
      check(index, part, payloads, lost);
      bytes += std::max(part.extent.bytes, part.extent.plain_bytes);
    }
    hooks_.on_lost(queue, lost);
  }
  return bytes + payloads.bytes_read();
}

void Scrubber::check(const QueueIndex& index, const QueueIndex::Part& part, PayloadChecker& payloads, IdSet& lost) {
  const FoundMessages found = index.scan(files_, part, lost);
  if (found.empty()) return;
  File& file = *files_.find(part.extent.file);  // The scan has just opened it.
  payloads.check(file, referenced_places(found));
  for (const FoundMessage& each : found) {
    if (each.is_reference && !payloads.is_sound(file, each.place)) lost.insert(each.message.id);
  }
}

void Scrubber::verify(QueueId queue, Task done) {
  verifications_.push_back({.queue = queue, .done = std::move(done)});
  if (!verification_timer_.pending()) verification_timer_.start({}, [this] { verify_some(); });
}

void Scrubber::verify_some() {
  Duration pause = pause_between_files;
  try {
    if (hooks_.catch_up()) {
      if (advance(verifications_.front())) {
        verifications_.front().done();
        verifications_.pop_front();
      }
      pause = {};
    }
  } catch (const DiskError& error) {
    health_.complain(scrubbing, error);
  }
  if (!verifications_.empty()) verification_timer_.start(pause, [this] { verify_some(); });
}

// Reads about a mebibyte, so that consumers get their turns. Returns whether the verification is complete.
bool Scrubber::advance(Verification& verification) {
  constexpr std::uint64_t step_bytes = std::uint64_t{1} << 20;
  const auto found = inventory_.queues.find(verification.queue);
  if (found == inventory_.queues.end()) return true;
  const QueueIndex& index = found->second;
  if (!verification.last) verification.last = index.highest();

  std::uint64_t bytes = 0;
  auto part = index.parts().upper_bound(verification.next);
  if (part != index.parts().begin() && std::prev(part)->second.extent.end > verification.next) --part;
  for (; part != index.parts().end() && part->first <= *verification.last; ++part) {
    if (bytes >= step_bytes) return false;
    const Extent& extent = part->second.extent;
    if (index.held().count_between(part->first, extent.end) == 0) continue;
    bypass_cache(extent, std::exchange(verification.file, extent.file) != extent.file);
    IdSet lost;
    PayloadChecker payloads = checker_for(extent.file);
    check(index, part->second, payloads, lost);
    hooks_.on_lost(verification.queue, lost);
    verification.next = extent.end;
    bytes += extent.loaded_bytes();
  }
  return true;
}

}  // namespace warren::cluster
