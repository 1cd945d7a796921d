#include "cluster/storage/files/checkpoint_codec.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/wire.hpp"

namespace warren::cluster {
namespace {

struct BitmapSlot {
  QueueId queue;  // None if the slot is free.
  MessageId base;
  IdSet::Block bits{};

  void fields(auto& visit) {
    visit(queue, base);
    for (std::uint64_t& word : bits) visit(word);
  }
};

struct SavedQueue {
  QueueId queue;
  ReplicaId id;
  std::string held;

  void fields(auto& visit) { visit(queue, id, held); }
};

void put_varint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

std::uint64_t take_varint(std::string_view& in) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64 && !in.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(in.front());
    in.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

// Priorities scatter what is held, so each range is stored by its distance from the last: about three bytes.
// It packs a few blocks at a time, since a copy of all the ids of a long stream would take megabytes.
class IdPacker {
 public:
  // The blocks must ascend.
  void add(MessageId base, const IdSet::Block& bits) {
    pack_run();
    pending_.insert_block(base, bits);
    if (pending_.blocks().size() >= blocks_per_step) pack_pending();
  }

  // Most blocks of a long backlog are full, and follow each other.
  void add_full(MessageId base) {
    if (!pending_.empty()) pack_pending();
    if (run_.count > 0 && (run_.last().next() != base || run_.count >= blocks_per_step * IdSet::ids_per_block))
      pack_run();
    if (run_.count == 0) run_.first = base;
    run_.count += IdSet::ids_per_block;
  }

  std::string finish() {
    pack_run();
    pack_pending();
    return std::move(packed_);
  }

 private:
  static constexpr std::size_t blocks_per_step = 64;

  void pack(const IdRange& range) {
    put_varint(packed_, range.first.epoch.value() - last_.epoch.value());
    put_varint(packed_, range.first.counter - (range.first.epoch == last_.epoch ? last_.counter : 0));
    put_varint(packed_, range.count);
    last_ = range.last();
  }
  void pack_pending() {
    for (const IdRange& range : pending_.ranges()) pack(range);
    pending_.clear();
  }
  void pack_run() {
    if (run_.count > 0) pack(std::exchange(run_, {}));
  }

  IdRange run_;
  IdSet pending_;
  MessageId last_;
  std::string packed_;
};

IdRanges unpack_ids(std::string_view packed) {
  IdRanges ranges;
  for (MessageId last; !packed.empty(); last = ranges.back().last()) {
    const Epoch epoch(last.epoch.value() + static_cast<std::uint32_t>(take_varint(packed)));
    const std::uint64_t counter = take_varint(packed) + (epoch == last.epoch ? last.counter : 0);
    ranges.push_back({{epoch, counter}, take_varint(packed)});
  }
  return ranges;
}

}  // namespace

// The queues' highest ids are stored last. The first release stops reading before them, so it can still read a
// checkpoint of version 1, and it leaves them out of those that it writes.
std::string CheckpointEncoder::encode(const Inventory& inventory, const std::set<QueueId>* changed,
                                      std::uint32_t version) {
  update_groups(inventory, changed, version);
  Bitmaps bitmaps;
  std::uint32_t count = 0;
  for (const auto& [number, group] : groups_) {
    bitmaps.insert(group.bitmaps.begin(), group.bitmaps.end());
    count += group.count;
  }
  WARREN_CHECK(count == inventory.queues.size(), "a checkpoint is told of every queue that comes or goes");

  std::string contents = version >= 2 ? encode_slots(bitmaps) : std::string();
  contents += wire::encode(inventory);
  for (const auto list : {&Group::queues, &Group::highest_ids}) {
    contents += wire::encode(count);
    for (const auto& [number, group] : groups_) contents += group.*list;
  }
  return contents;
}

void CheckpointEncoder::update_groups(const Inventory& inventory, const std::set<QueueId>* changed,
                                      std::uint32_t version) {
  if (std::exchange(version_, version) != version || changed == nullptr) {
    groups_.clear();
    for (const auto& [queue, index] : inventory.queues) add_to_group(queue, index);
    return;
  }
  for (auto next = changed->begin(); next != changed->end();) {
    const std::uint64_t number = next->value() / queues_per_group;
    const auto is_in_group = [number](QueueId queue) { return queue.value() / queues_per_group == number; };
    groups_.erase(number);
    auto entry = inventory.queues.lower_bound(QueueId(number * queues_per_group));
    for (; entry != inventory.queues.end() && is_in_group(entry->first); ++entry)
      add_to_group(entry->first, entry->second);
    next = std::find_if_not(next, changed->end(), is_in_group);
  }
}

void CheckpointEncoder::add_to_group(QueueId queue, const QueueIndex& index) {
  Group& group = groups_[queue.value() / queues_per_group];
  IdPacker listed;
  for (const auto& [base, bits] : index.held().blocks()) {
    if (std::ranges::all_of(bits, [](std::uint64_t word) { return word == UINT64_MAX; })) {
      listed.add_full(base);
    } else if (version_ >= 2 && IdSet::count_ranges(bits) > listed_ranges_per_block_) {
      group.bitmaps.emplace_hint(group.bitmaps.end(), BlockKey(queue, base), &bits);
    } else {
      listed.add(base, bits);
    }
  }
  ++group.count;
  group.queues += wire::encode(SavedQueue{queue, index.id, listed.finish()});
  group.highest_ids += wire::encode(index.highest());
}

std::string CheckpointEncoder::encode_slots(const Bitmaps& bitmaps) {
  std::vector<BitmapSlot> slots(assign_slots(bitmaps));
  for (const auto& [key, bits] : bitmaps) slots[slots_.at(key)] = {key.first, key.second, *bits};
  return wire::encode(slots);
}

// Returns how many slots there are, with the free ones in between. Once over half are free, all are dealt out afresh.
std::size_t CheckpointEncoder::assign_slots(const Bitmaps& bitmaps) {
  std::erase_if(slots_, [&](const auto& entry) { return !bitmaps.contains(entry.first); });
  std::size_t count = bitmaps.size();
  for (const auto& [key, slot] : slots_) count = std::max(count, slot + 1);
  if (count > 2 * bitmaps.size()) {
    slots_.clear();
    count = bitmaps.size();
  }

  std::vector<bool> taken(count);
  for (const auto& [key, slot] : slots_) taken[slot] = true;
  std::size_t free = 0;
  for (const auto& [key, bits] : bitmaps) {
    if (slots_.contains(key)) continue;
    while (taken[free]) ++free;
    slots_.emplace(key, free++);
  }
  return count;
}

std::optional<Inventory> decode_checkpoint(std::string_view contents, std::uint32_t version) {
  std::vector<BitmapSlot> slots;
  Inventory inventory;
  std::vector<SavedQueue> queues;
  wire::Reader reader(contents);
  if (version >= 2) reader(slots);
  reader(inventory, queues);
  std::vector<MessageId> highest_ids(queues.size());
  if (!reader.rest().empty()) reader(highest_ids);
  if (!reader.ok() || highest_ids.size() != queues.size()) return std::nullopt;

  for (auto highest = highest_ids.begin(); const SavedQueue& saved : queues) {
    IdRanges held = unpack_ids(saved.held);
    if (!plausible(held)) return std::nullopt;
    inventory.queues[saved.queue].id = saved.id;
    inventory.queues[saved.queue].hold(std::move(held));
    inventory.queues[saved.queue].raise_highest(*highest++);
  }
  for (const BitmapSlot& slot : slots) {
    if (!slot.queue) continue;
    IdSet held;
    if (!inventory.queues.contains(slot.queue) || !held.insert_block(slot.base, slot.bits)) return std::nullopt;
    inventory.queues[slot.queue].hold(std::move(held));
  }
  return inventory;
}

}  // namespace warren::cluster
