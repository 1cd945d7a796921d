// The messages of one replica that are in memory, in id order. Those given to the journal come before the others.
#pragma once

#include <boost/container/deque.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "cluster/storage/journal/change.hpp"

namespace warren::cluster {

// A clock that ticks with the bytes that a loop takes in.
using CacheAge = Tagged<struct CacheAgeTag, std::uint32_t>;

class MessageCache {
 public:
  struct Erased {
    Totals totals;
    std::uint64_t unwritten = 0;  // At least.
  };
  enum class Scope { All, Unwritten };

  // Where messages are written, in additions of up to `addition_bytes`.
  struct Outlet {
    std::function<BatchNumber(Addition)> submit;
    std::uint64_t addition_bytes = 0;
    const IdSet& held;  // All that the replica holds, cached or not.
  };

  const Message* find(MessageId id) const;
  std::optional<MessageId> first_from(MessageId id) const;
  bool is_above_all(MessageId id) const { return !slots_ || slots_->back().message.id < id; }

  // The ids ascend, and are above all others.
  void push(std::span<const Message> messages, CacheAge now);

  // As push(), for messages whose ids lie among those already cached. It submits every unwritten message to the
  // journal.
  void insert(std::span<const Message> messages, CacheAge now, const Outlet& outlet);

  Erased erase(IdRange ids);
  Erased erase(const IdSet& ids);

  // Takes out the messages that `held` lacks, at the cost of those that stay. They are left in `rest`, an empty cache,
  // which is then good only for free_some().
  Erased keep_only(const IdSet& held, MessageCache& rest);

  // For a cache that is no longer used. Returns whether any messages are left.
  bool free_some(std::size_t most);

  // Submits the oldest messages that the journal has not been given, up to about `most_bytes`.
  void write(std::uint64_t most_bytes, const Outlet& outlet);

  // Drops the oldest messages that are written, up to about `most_bytes`. Returns how many bytes that freed.
  std::uint64_t evict(std::uint64_t most_bytes, BatchNumber written);

  // A payload may be a slice of a large frame and keep it all alive. This copies the small ones that have lingered.
  void detach_older_than(CacheAge age);

  MessageStats stats(Scope scope) const;
  const Totals& totals() const { return totals_; }
  std::uint64_t bytes() const { return bytes_; }
  std::uint64_t unwritten_bytes() const { return unwritten_bytes_; }
  CacheAge oldest() const { return slots_->front().arrived; }

 private:
  struct Slot {
    Slot(const Message& held, CacheAge now) : message(held), arrived(now) {}

    Message message;
    BatchNumber batch_number;  // None until it is submitted.
    CacheAge arrived;
    bool detached = false;
    bool erased = false;
  };
  // std::deque would allocate for every fifth slot, and divide to find one.
  using Slots =
      boost::container::deque<Slot, void, boost::container::deque_options_t<boost::container::block_size<16>>>;

  static std::uint64_t charge_for(const Message& message);
  Slots::iterator lower_bound(MessageId id) const;
  Slots::iterator first_unwritten() const;
  void drop_vacated();
  void erase(Slot& slot, Erased& erased);
  void vacate(Slot& slot);
  void trim();

  std::unique_ptr<Slots> slots_;  // Null while empty, since even an empty deque keeps a block.
  Totals totals_;
  std::uint64_t bytes_ = 0;
  std::uint64_t unwritten_bytes_ = 0;
};

}  // namespace warren::cluster
