// An ordered set of message ids at about one bit each, however they are scattered.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "cluster/storage/message.hpp"

namespace warren::cluster {

// A set costs memory for every id that it is given, so test ranges from outside with this before inserting them.
bool plausible(const IdRanges& ranges);

class IdSet {
 public:
  static constexpr std::uint64_t ids_per_block = 1024;
  using Block = std::array<std::uint64_t, ids_per_block / 64>;
  using Blocks = std::map<MessageId, Block>;  // By the lowest id that each could hold. None is empty.

  IdSet() = default;
  explicit IdSet(const IdRanges& ranges);

  // These return whether the set changed.
  bool insert(MessageId id);
  bool erase(MessageId id);

  // These cost a step per 64 ids, and return how many ids they added or removed.
  std::uint64_t insert(IdRange range);
  std::uint64_t erase(IdRange range);

  void insert(const IdSet& other);
  void erase(const IdSet& other);
  void intersect(const IdSet& other);
  void clear();

  bool contains(MessageId id) const;
  bool empty() const { return size_ == 0; }
  std::uint64_t size() const { return size_; }
  std::optional<MessageId> first() const;
  std::optional<MessageId> last() const;
  std::optional<MessageId> first_after(MessageId id) const;

  // The lowest id and those that directly follow it, up to `most` in all.
  IdRange first_run(std::uint64_t most) const;

  // The lowest `most` ids above `after`, ascending.
  IdRanges ranges(MessageId after = {}, std::uint64_t most = std::numeric_limits<std::uint64_t>::max()) const;

  // These look at the ids from `first` up to, but not including, `end`.
  IdRanges ranges_between(MessageId first, MessageId end,
                          std::uint64_t most = std::numeric_limits<std::uint64_t>::max()) const;
  std::uint64_t count_between(MessageId first, MessageId end) const;

  IdSet between(MessageId first, MessageId end) const;

  // These ids and the holes between them, except where those are so long that they would cost memory.
  IdSet with_holes_filled() const;

  // The size of ranges(), without the memory that those would take.
  std::uint64_t count_ranges() const;
  static std::uint64_t count_ranges(const Block& block);

  // For encodings that keep the bits as they are. Inserting fails if no block can begin at `base`.
  const Blocks& blocks() const { return blocks_; }
  bool insert_block(MessageId base, const Block& bits);

  bool operator==(const IdSet&) const = default;

  void fields(auto& visit) {
    if constexpr (requires { visit.fail(); }) {
      std::string_view packed;
      visit(packed);
      if (!unpack(packed)) visit.fail();
    } else {
      visit(pack());
    }
  }

 private:
  std::string pack() const;
  bool unpack(std::string_view packed);

  static MessageId block_of(MessageId id) { return {id.epoch, id.counter - id.counter % ids_per_block}; }
  static void each_word(auto& blocks, MessageId first, MessageId last, auto visit);
  Blocks::iterator drop_if_empty(Blocks::iterator block);

  Blocks blocks_;
  std::uint64_t size_ = 0;
};

}  // namespace warren::cluster
