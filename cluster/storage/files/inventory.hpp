// Everything that the disk holds, as of one position in the journal. A checkpoint is this, saved.
#pragma once

#include <cstdint>
#include <map>

#include "cluster/storage/files/queue_index.hpp"

namespace warren::cluster {

struct SegmentLayout {
  std::uint64_t message_bytes = 0;  // The summaries follow these.
  std::uint64_t file_bytes = 0;
  std::uint64_t saved_bytes = 0;  // The sum over its extents. Recovery takes it from the summaries.

  void fields(auto& visit) { visit(message_bytes, file_bytes); }
};

struct Inventory {
  ReplicaId store_id;
  std::uint64_t secret = 0;
  std::uint64_t journal_file_bytes = 0;
  std::uint64_t first_generation = 0;  // The oldest journal file that may hold the only copy of a message.
  JournalPosition applied;
  std::uint64_t next_segment = 1;
  std::map<std::uint64_t, SegmentLayout> segments;
  std::map<QueueId, QueueIndex> queues;

  // A checkpoint stores the queues in a packed form of its own.
  void fields(auto& visit) {
    visit(store_id, secret, journal_file_bytes, first_generation, applied, next_segment, segments);
  }
};

}  // namespace warren::cluster
