#include "cluster/storage/id_set.hpp"

#include <algorithm>
#include <bit>

#include "base/wire.hpp"

namespace warren::cluster {
namespace {

constexpr std::uint64_t all_bits = std::numeric_limits<std::uint64_t>::max();

std::uint64_t bit_of(MessageId id) { return std::uint64_t{1} << (id.counter % 64); }
std::uint64_t ones_in(std::uint64_t word) { return static_cast<std::uint64_t>(std::popcount(word)); }
MessageId id_plus(MessageId id, int offset) { return {id.epoch, id.counter + static_cast<std::uint64_t>(offset)}; }

// A range that runs past the last counter ends there.
MessageId clamped_last(IdRange range) {
  return {range.first.epoch, range.first.counter + std::min(range.count - 1, all_bits - range.first.counter)};
}

MessageId id_before(MessageId id) {
  return id.counter > 0 ? MessageId{id.epoch, id.counter - 1} : MessageId{Epoch(id.epoch.value() - 1), all_bits};
}

MessageId id_after(MessageId id) { return id.counter < all_bits ? id.next() : MessageId{id.epoch.next(), 0}; }

MessageId lowest_in(const IdSet::Blocks::value_type& block) {
  const auto& [base, words] = block;
  std::size_t index = 0;
  while (words[index] == 0) ++index;
  return id_plus({base.epoch, base.counter + index * 64}, std::countr_zero(words[index]));
}

MessageId highest_in(const IdSet::Blocks::value_type& block) {
  const auto& [base, words] = block;
  std::size_t index = words.size() - 1;
  while (words[index] == 0) --index;
  return id_plus({base.epoch, base.counter + index * 64}, 63 - std::countl_zero(words[index]));
}

}  // namespace

bool plausible(const IdRanges& ranges) {
  std::uint64_t room = std::uint64_t{1} << 32;
  for (const IdRange& range : ranges) {
    if (range.count > room || range.count > all_bits - range.first.counter) return false;
    room -= range.count;
  }
  return true;
}

// Calls visit(lowest id of the word, word, mask of the bits from `first` to `last`) until it returns false.
void IdSet::each_word(auto& blocks, MessageId first, MessageId last, auto visit) {
  for (auto block = blocks.lower_bound(block_of(first)); block != blocks.end() && block->first <= last; ++block) {
    const MessageId base = block->first;
    const std::uint64_t low = base == block_of(first) ? first.counter - base.counter : 0;
    const std::uint64_t high = base == block_of(last) ? last.counter - base.counter : ids_per_block - 1;
    for (std::uint64_t index = low / 64; index <= high / 64; ++index) {
      std::uint64_t mask = all_bits;
      if (index == low / 64) mask &= all_bits << (low % 64);
      if (index == high / 64) mask &= all_bits >> (63 - high % 64);
      if (!visit(MessageId{base.epoch, base.counter + index * 64}, block->second[index], mask)) return;
    }
  }
}

IdSet::Blocks::iterator IdSet::drop_if_empty(Blocks::iterator block) {
  return block->second == Block{} ? blocks_.erase(block) : std::next(block);
}

IdSet::IdSet(const IdRanges& ranges) {
  for (const IdRange& range : ranges) insert(range);
}

bool IdSet::insert(MessageId id) {
  std::uint64_t& word = blocks_[block_of(id)][id.counter % ids_per_block / 64];
  if (word & bit_of(id)) return false;
  word |= bit_of(id);
  ++size_;
  return true;
}

bool IdSet::erase(MessageId id) {
  const auto block = blocks_.find(block_of(id));
  if (block == blocks_.end()) return false;
  std::uint64_t& word = block->second[id.counter % ids_per_block / 64];
  if (!(word & bit_of(id))) return false;
  word &= ~bit_of(id);
  --size_;
  if (word == 0) drop_if_empty(block);
  return true;
}

std::uint64_t IdSet::insert(IdRange range) {
  if (range.count == 0) return 0;
  const MessageId last = clamped_last(range);
  for (MessageId base = block_of(range.first);; base.counter += ids_per_block) {
    blocks_.try_emplace(blocks_.end(), base);
    if (base == block_of(last)) break;
  }
  const std::uint64_t before = size_;
  each_word(blocks_, range.first, last, [this](MessageId, std::uint64_t& word, std::uint64_t mask) {
    size_ += ones_in(mask & ~word);
    word |= mask;
    return true;
  });
  return size_ - before;
}

std::uint64_t IdSet::erase(IdRange range) {
  if (range.count == 0) return 0;
  const MessageId last = clamped_last(range);
  const std::uint64_t before = size_;
  each_word(blocks_, range.first, last, [this](MessageId, std::uint64_t& word, std::uint64_t mask) {
    size_ -= ones_in(mask & word);
    word &= ~mask;
    return true;
  });
  auto block = blocks_.lower_bound(block_of(range.first));
  while (block != blocks_.end() && block->first <= last) block = drop_if_empty(block);
  return before - size_;
}

void IdSet::insert(const IdSet& other) {
  for (const auto& [base, bits] : other.blocks_) insert_block(base, bits);
}

bool IdSet::insert_block(MessageId base, const Block& bits) {
  if (base != block_of(base)) return false;
  if (bits == Block{}) return true;
  Block& ours = blocks_.try_emplace(blocks_.end(), base)->second;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    size_ += ones_in(bits[i] & ~ours[i]);
    ours[i] |= bits[i];
  }
  return true;
}

void IdSet::erase(const IdSet& other) {
  if (&other == this) {
    clear();
    return;
  }
  for (const auto& [base, theirs] : other.blocks_) {
    const auto ours = blocks_.find(base);
    if (ours == blocks_.end()) continue;
    for (std::size_t i = 0; i < theirs.size(); ++i) {
      size_ -= ones_in(ours->second[i] & theirs[i]);
      ours->second[i] &= ~theirs[i];
    }
    drop_if_empty(ours);
  }
}

void IdSet::intersect(const IdSet& other) {
  for (auto ours = blocks_.begin(); ours != blocks_.end(); ours = drop_if_empty(ours)) {
    const auto theirs = other.blocks_.find(ours->first);
    for (std::size_t i = 0; i < ours->second.size(); ++i) {
      const std::uint64_t kept = theirs == other.blocks_.end() ? 0 : theirs->second[i];
      size_ -= ones_in(ours->second[i] & ~kept);
      ours->second[i] &= kept;
    }
  }
}

void IdSet::clear() {
  blocks_.clear();
  size_ = 0;
}

bool IdSet::contains(MessageId id) const {
  const auto block = blocks_.find(block_of(id));
  return block != blocks_.end() && (block->second[id.counter % ids_per_block / 64] & bit_of(id)) != 0;
}

std::optional<MessageId> IdSet::first() const {
  return empty() ? std::nullopt : std::optional(lowest_in(*blocks_.begin()));
}

std::optional<MessageId> IdSet::last() const {
  return empty() ? std::nullopt : std::optional(highest_in(*blocks_.rbegin()));
}

std::optional<MessageId> IdSet::first_after(MessageId id) const {
  std::optional<MessageId> found;
  if (id == highest_id) return found;
  each_word(blocks_, id_after(id), highest_id, [&](MessageId base, std::uint64_t word, std::uint64_t mask) {
    if (word & mask) found = id_plus(base, std::countr_zero(word & mask));
    return !found;
  });
  return found;
}

IdRange IdSet::first_run(std::uint64_t most) const {
  IdRange run{first().value_or(MessageId{}), 0};
  each_word(blocks_, run.first, highest_id, [&](MessageId base, std::uint64_t word, std::uint64_t mask) {
    const int start = std::countr_zero(mask);
    if (id_plus(base, start) != MessageId{run.first.epoch, run.first.counter + run.count}) return false;
    run.count += static_cast<std::uint64_t>(std::countr_one(word >> start));
    return run.count < most;
  });
  return {run.first, std::min(run.count, most)};
}

IdRanges IdSet::ranges(MessageId after, std::uint64_t most) const {
  return after == highest_id ? IdRanges{} : ranges_between(id_after(after), highest_id, most);
}

IdRanges IdSet::ranges_between(MessageId first, MessageId end, std::uint64_t most) const {
  IdRanges found;
  if (first >= end) return found;
  each_word(blocks_, first, id_before(end), [&](MessageId base, std::uint64_t word, std::uint64_t mask) {
    for (word &= mask; word != 0 && most > 0;) {
      const int start = std::countr_zero(word);
      const int length = std::countr_one(word >> start);
      const IdRange run{id_plus(base, start), std::min(static_cast<std::uint64_t>(length), most)};
      if (!found.empty() && found.back().last().next() == run.first) {
        found.back().count += run.count;
      } else {
        found.push_back(run);
      }
      most -= run.count;
      word = start + length == 64 ? 0 : word & (all_bits << (start + length));
    }
    return most > 0;
  });
  return found;
}

std::uint64_t IdSet::count_between(MessageId first, MessageId end) const {
  std::uint64_t count = 0;
  if (first >= end) return count;
  each_word(blocks_, first, id_before(end), [&](MessageId, std::uint64_t word, std::uint64_t mask) {
    count += ones_in(word & mask);
    return true;
  });
  return count;
}

IdSet IdSet::between(MessageId first, MessageId end) const {
  IdSet found;
  if (first >= end) return found;
  each_word(blocks_, first, id_before(end), [&](MessageId base, std::uint64_t word, std::uint64_t mask) {
    if ((word & mask) == 0) return true;
    Block& block = found.blocks_.try_emplace(found.blocks_.end(), block_of(base))->second;
    block[base.counter % ids_per_block / 64] = word & mask;
    found.size_ += ones_in(word & mask);
    return true;
  });
  return found;
}

IdSet IdSet::with_holes_filled() const {
  IdSet filled;
  for (auto block = blocks_.begin(); block != blocks_.end();) {
    const MessageId first = lowest_in(*block);
    auto last = block++;
    while (block != blocks_.end() && block->first == id_plus(last->first, ids_per_block)) last = block++;
    filled.insert(IdRange{first, highest_in(*last).counter - first.counter + 1});
  }
  return filled;
}

std::uint64_t IdSet::count_ranges(const Block& block) {
  std::uint64_t count = 0;
  std::uint64_t carried = 0;
  for (const std::uint64_t word : block) {
    count += ones_in(word & ~(word << 1 | carried));
    carried = word >> 63;
  }
  return count;
}

std::uint64_t IdSet::count_ranges() const {
  std::uint64_t count = 0;
  std::optional<MessageId> continues_at;
  for (const auto& [base, block] : blocks_) {
    count += count_ranges(block);
    if (continues_at == base && (block.front() & 1) != 0) --count;
    continues_at.reset();
    if (block.back() >> 63 != 0) continues_at = id_plus(base, ids_per_block);
  }
  return count;
}

// Each block is its lowest id, a mask of the words that are full, a mask of those that are partly full, and those
// words.
std::string IdSet::pack() const {
  Buffer packed;
  wire::Writer write(packed);
  for (const auto& [base, block] : blocks_) {
    std::uint16_t full = 0;
    std::uint16_t partial = 0;
    for (std::size_t i = 0; i < block.size(); ++i) {
      if (block[i] != 0) (block[i] == all_bits ? full : partial) |= 1U << i;
    }
    write(base, full, partial);
    for (std::size_t i = 0; i < block.size(); ++i) {
      if (partial & (1U << i)) write(block[i]);
    }
  }
  return std::string(packed.view());
}

bool IdSet::unpack(std::string_view packed) {
  clear();
  wire::Reader read(packed);
  while (!read.rest().empty()) {
    MessageId base;
    std::uint16_t full = 0;
    std::uint16_t partial = 0;
    read(base, full, partial);
    Block block{};
    for (std::size_t i = 0; i < block.size(); ++i) {
      if (full & (1U << i)) block[i] = all_bits;
      if (partial & (1U << i)) read(block[i]);
    }
    if (!insert_block(base, block)) return false;
  }
  return read.ok();
}

}  // namespace warren::cluster
