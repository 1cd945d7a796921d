#include "cluster/storage/files/extent_search.hpp"

#include <algorithm>
#include <utility>

namespace warren::cluster {

ExtentSearch::ExtentSearch(File& file, Salt salt, const Extent& extent, std::uint64_t records)
    : scanner_(file, salt, extent.offset, extent.offset + extent.bytes),
      average_bytes_(extent.bytes / std::max<std::uint64_t>(records, 1)),
      low_{extent.first, extent.offset},
      end_{extent.end, extent.offset + extent.bytes} {}

std::optional<FoundMessages> ExtentSearch::find(const IdRanges& ids) {
  FoundMessages messages;
  for (IdRange left : ids) {
    for (; left.count > 0; left = {left.first.next(), left.count - 1}) {
      std::optional<FoundMessage> message = find_first(left);
      if (!message) return std::nullopt;
      messages.push_back(std::move(*message));
    }
  }
  return messages;
}

// Once it is known where the range begins, one read fetches all of it.
std::optional<FoundMessage> ExtentSearch::find_first(IdRange ids) {
  const MessageId id = ids.first;
  constexpr int most_probes = 24;
  constexpr int interpolated_probes = 6;  // Sizes or ids that are skewed enough to need more are bisected.
  Bound high = end_;                      // The record begins before this offset.
  for (int probe = 0; probe < most_probes && low_.offset < high.offset; ++probe) {
    const std::uint64_t offset = probe < interpolated_probes || id == low_.id
                                     ? guess_offset(id, high)
                                     : low_.offset + (high.offset - low_.offset) / 2;
    scanner_.seek(offset, average_bytes_ * (id == low_.id ? ids.count : 1) + average_bytes_ / 2);
    std::optional<Record> record = scanner_.next();
    if (!record) {
      high.offset = offset;
      continue;
    }
    std::optional<FoundMessage> message = record->take_message();
    if (!message) return std::nullopt;
    const MessageId found = message->message.id;
    if (found > id) {
      high = {found, offset};
      continue;
    }
    low_ = {found.next(), record->end};
    if (found == id) return message;
  }
  return std::nullopt;
}

// It aims a little early, since the scanner finds the first record that begins at or after the offset.
std::uint64_t ExtentSearch::guess_offset(MessageId id, const Bound& high) const {
  const std::uint64_t span_bytes = high.offset - low_.offset;
  if (id <= low_.id) return low_.offset;
  if (low_.id.epoch != high.id.epoch || id >= high.id) return low_.offset + span_bytes / 2;
  const double share =
      static_cast<double>(id.counter - low_.id.counter) / static_cast<double>(high.id.counter - low_.id.counter);
  const auto ahead_bytes = static_cast<std::uint64_t>(share * static_cast<double>(span_bytes));
  return low_.offset + ahead_bytes - std::min(ahead_bytes, average_bytes_ / 3);
}

}  // namespace warren::cluster
