#include "cluster/storage/id_list.hpp"

#include <algorithm>

namespace warren::cluster {

void IdList::add(IdRange ids) {
  if (!ranges.empty() && ranges.back().last().next() == ids.first) {
    ranges.back().count += ids.count;
  } else {
    ranges.push_back(ids);
  }
}

void IdList::add(const IdList& other) {
  for (const IdRange& range : other.ranges) add(range);
  bitmap.insert(other.bitmap);
}

void IdList::fit(const IdListFormat& format) {
  if (format.has_bitmaps() && ranges.size() > format.limits.listed_ranges) {
    // A long range is cheaper as it is, and one from a faulty peer could be too long for any bitmap.
    std::erase_if(ranges, [this](const IdRange& range) {
      const bool is_short = range.count <= IdSet::ids_per_block;
      if (is_short) bitmap.insert(range);
      return is_short;
    });
  }
  if (bitmap.empty() || (format.has_bitmaps() && bitmap.count_ranges() > format.limits.listed_ranges)) return;
  const IdRanges listed = std::exchange(bitmap, {}).ranges();
  ranges.insert(ranges.end(), listed.begin(), listed.end());
}

bool IdList::sparse() const {
  constexpr std::uint64_t span_per_id = 4;
  if (empty()) return false;
  MessageId lowest = bitmap.first().value_or(highest_id);
  MessageId highest = bitmap.last().value_or(MessageId{});
  std::uint64_t count = bitmap.size();
  for (const IdRange& range : ranges) {
    lowest = std::min(lowest, range.first);
    highest = std::max(highest, range.last());
    count += range.count;
  }
  return lowest.epoch != highest.epoch || (highest.counter - lowest.counter) / span_per_id >= count;
}

std::optional<IdSet> IdList::as_set() const {
  if (!plausible(ranges)) return std::nullopt;
  IdSet ids(ranges);
  ids.insert(bitmap);
  return ids;
}

void IdList::erase_from(IdSet& ids) const {
  for (const IdRange& range : ranges) ids.erase(range);
  ids.erase(bitmap);
}

}  // namespace warren::cluster
