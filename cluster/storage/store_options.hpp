// The sizes and thresholds of a store. Tests make them small, so that a short run crosses them all.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/time.hpp"

namespace warren::cluster {

struct IdListLimits {
  // From level 2, more ranges than this are stored and sent as a bitmap.
  std::size_t listed_ranges = 64;

  // A removal of more ranges than this goes to a mirror in pieces. It is no less than `listed_ranges`.
  std::size_t ranges_per_piece = std::size_t{1} << 18;

  // Level 1 has no pieces for what a mirror holds. This many ranges take 500 MB, which a frame has room for.
  std::uint64_t ranges_per_frame = 25'000'000;
};

struct CheckpointOptions {
  // From level 2, a block of ids with more ranges than this is saved as a bitmap.
  std::uint64_t listed_ranges_per_block = 8;

  // A save writes the pages that have changed, and this many others in turn, so that damage to those does not last.
  std::size_t page_bytes = 4096;
  std::size_t refreshed_pages = 8;
};

struct StoreOptions {
  // Past this, messages leave memory and appends wait for the disk.
  std::uint64_t cache_bytes = std::uint64_t{28} << 20;

  // All the journal's files together, fixed when the store is created. A small disk gets a smaller journal.
  std::uint64_t journal_bytes = std::uint64_t{64} << 20;

  std::uint64_t segment_bytes = std::uint64_t{4} << 20;
  Duration stuck_after = 2s;
  IdListLimits id_lists;
  CheckpointOptions checkpoints;
};

}  // namespace warren::cluster
