// The contents of a checkpoint: see docs/storage.md.
//
// Version 1 lists each queue's held ids as ranges, which takes megabytes for a backlog with millions of holes, and
// moves all later bytes when one range changes. Version 2 puts the blocks of ids that have many holes in front, as
// bitmaps. Each keeps its place from one checkpoint to the next, so that only the pages of those that changed need
// writing.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "cluster/storage/files/inventory.hpp"

namespace warren::cluster {

class CheckpointEncoder {
 public:
  explicit CheckpointEncoder(std::uint64_t listed_ranges_per_block)
      : listed_ranges_per_block_(listed_ranges_per_block) {}

  // `changed` must have every queue whose index was made, changed or erased since the last call, and only those are
  // encoded again, with their neighbours. Null stands for all.
  std::string encode(const Inventory& inventory, const std::set<QueueId>* changed, std::uint32_t version);

 private:
  using BlockKey = std::pair<QueueId, MessageId>;
  using Bitmaps = std::map<BlockKey, const IdSet::Block*>;

  // The encoded queues whose ids give the same quotient by `queues_per_group`.
  struct Group {
    std::uint32_t count = 0;
    std::string queues;
    std::string highest_ids;
    Bitmaps bitmaps;
  };
  static constexpr std::uint64_t queues_per_group = 64;

  void update_groups(const Inventory& inventory, const std::set<QueueId>* changed, std::uint32_t version);
  void add_to_group(QueueId queue, const QueueIndex& index);
  std::size_t assign_slots(const Bitmaps& bitmaps);
  std::string encode_slots(const Bitmaps& bitmaps);

  std::uint64_t listed_ranges_per_block_;
  std::map<BlockKey, std::size_t> slots_;
  std::map<std::uint64_t, Group> groups_;
  std::uint32_t version_ = 0;  // Of the groups.
};

// Nothing if the contents are malformed.
std::optional<Inventory> decode_checkpoint(std::string_view contents, std::uint32_t version);

}  // namespace warren::cluster
