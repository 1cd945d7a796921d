#include "cluster/storage/replicas/message_cache.hpp"

#include <algorithm>
#include <limits>

namespace warren::cluster {

std::uint64_t MessageCache::charge_for(const Message& message) {
  constexpr std::uint64_t allocation_bytes = 48;
  return sizeof(Slot) + allocation_bytes + message.payload.size();
}

const Message* MessageCache::find(MessageId id) const {
  if (!slots_) return nullptr;
  if (const std::uint64_t guess = id.counter - slots_->front().message.id.counter; guess < slots_->size()) {
    const Slot& slot = (*slots_)[guess];
    if (slot.message.id == id) return slot.erased ? nullptr : &slot.message;
  }
  const auto slot = lower_bound(id);
  return slot != slots_->end() && slot->message.id == id && !slot->erased ? &slot->message : nullptr;
}

std::optional<MessageId> MessageCache::first_from(MessageId id) const {
  if (!slots_) return std::nullopt;
  const auto slot = std::find_if(lower_bound(id), slots_->end(), [](const Slot& each) { return !each.erased; });
  return slot == slots_->end() ? std::nullopt : std::optional(slot->message.id);
}

void MessageCache::push(std::span<const Message> messages, CacheAge now) {
  if (!slots_) slots_ = std::make_unique<Slots>();
  std::uint64_t charged = 0;
  for (const Message& message : messages) {
    slots_->emplace_back(message, now);
    totals_ += Totals::of(message);
    charged += charge_for(message);
  }
  bytes_ += charged;
  unwritten_bytes_ += charged;
}

void MessageCache::insert(std::span<const Message> messages, CacheAge now, const Outlet& outlet) {
  constexpr std::uint64_t everything = std::numeric_limits<std::uint64_t>::max();
  write(everything, outlet);
  drop_vacated();
  push(messages, now);
  write(everything, outlet);
  auto merged = std::make_unique<Slots>();
  const auto begin = std::make_move_iterator(slots_->begin());
  const auto end = std::make_move_iterator(slots_->end());
  const auto added = end - std::ssize(messages);
  std::merge(begin, added, added, end, std::back_inserter(*merged),
             [](const Slot& a, const Slot& b) { return a.message.id < b.message.id; });
  slots_ = std::move(merged);
}

MessageCache::Erased MessageCache::erase(IdRange ids) {
  Erased erased;
  if (!slots_) return erased;
  const auto within = [&](MessageId id) {
    return id.epoch == ids.first.epoch && id.counter - ids.first.counter < ids.count;
  };
  for (auto slot = lower_bound(ids.first); slot != slots_->end() && within(slot->message.id); ++slot) {
    erase(*slot, erased);
  }
  trim();
  return erased;
}

// It walks the ids or the slots, whichever are fewer.
MessageCache::Erased MessageCache::erase(const IdSet& ids) {
  Erased erased;
  if (!slots_) return erased;
  if (ids.size() < slots_->size()) {
    for_each_id(ids.ranges(), [&](MessageId id) {
      if (const auto slot = lower_bound(id); slot != slots_->end() && slot->message.id == id) erase(*slot, erased);
    });
  } else {
    for (Slot& slot : *slots_) {
      if (ids.contains(slot.message.id)) erase(slot, erased);
    }
  }
  trim();
  return erased;
}

MessageCache::Erased MessageCache::keep_only(const IdSet& held, MessageCache& rest) {
  rest = std::exchange(*this, {});
  const MessageId end = rest.slots_->back().message.id.next();
  for_each_id(held.ranges_between(rest.slots_->front().message.id, end), [&](MessageId id) {
    if (rest.find(id) == nullptr) return;
    const Slot& slot = *rest.lower_bound(id);
    if (!slots_) slots_ = std::make_unique<Slots>();
    slots_->push_back(slot);
    totals_ += Totals::of(slot.message);
    bytes_ += charge_for(slot.message);
    if (!slot.batch_number) unwritten_bytes_ += charge_for(slot.message);
  });
  Erased erased{rest.totals_};
  erased.totals -= totals_;
  // It is not known how many were unwritten, unless all were.
  if (rest.unwritten_bytes_ == rest.bytes_) erased.unwritten = erased.totals.messages;
  return erased;
}

bool MessageCache::free_some(std::size_t most) {
  for (; most > 0 && slots_ && !slots_->empty(); --most) slots_->pop_front();
  return slots_ && !slots_->empty();
}

void MessageCache::erase(Slot& slot, Erased& erased) {
  if (slot.erased) return;
  erased.totals += Totals::of(slot.message);
  if (!slot.batch_number) ++erased.unwritten;
  vacate(slot);
}

void MessageCache::write(std::uint64_t most_bytes, const Outlet& outlet) {
  constexpr std::size_t reserved_messages_max = 64;  // A large message or a hole may end an addition early.
  if (!slots_) return;
  // An extent answers for every id in its span, so it can pass over a hole but not over a message that lies elsewhere.
  const auto follows = [&](MessageId last, MessageId id) {
    return last.next() == id || outlet.held.first_after(last) == id;
  };
  std::uint64_t bytes = 0;
  for (auto slot = first_unwritten(); unwritten_bytes_ > 0 && bytes < most_bytes;) {
    const auto begin = slot;
    Addition addition;
    addition.messages.reserve(std::min<std::size_t>(slots_->end() - slot, reserved_messages_max));
    for (; slot != slots_->end() && bytes < most_bytes; ++slot) {
      if (slot->erased) continue;
      const Message& message = slot->message;
      const bool fits = addition.record_bytes + record_bytes(message) <= outlet.addition_bytes;
      if (!addition.messages.empty() && (!fits || !follows(addition.messages.back().id, message.id))) break;
      addition.messages.push_back(message);
      addition.record_bytes += record_bytes(message);
      bytes += charge_for(message);
      unwritten_bytes_ -= charge_for(message);
    }
    const BatchNumber batch_number = outlet.submit(std::move(addition));
    std::for_each(begin, slot, [batch_number](Slot& each) { each.batch_number = batch_number; });
  }
}

std::uint64_t MessageCache::evict(std::uint64_t most_bytes, BatchNumber written) {
  const std::uint64_t before = bytes_;
  while (slots_ && before - bytes_ < most_bytes && slots_->front().batch_number &&
         slots_->front().batch_number <= written) {
    vacate(slots_->front());
    trim();
  }
  return before - bytes_;
}

void MessageCache::detach_older_than(CacheAge age) {
  constexpr std::size_t largest_copied_bytes = std::size_t{16} << 10;
  if (!slots_) return;
  for (Slot& slot : *slots_) {
    if (slot.arrived >= age) break;
    if (slot.erased || std::exchange(slot.detached, true)) continue;
    Bytes& payload = slot.message.payload;
    if (payload.size() <= largest_copied_bytes) payload = Bytes::copy_of(payload.view());
  }
}

MessageStats MessageCache::stats(Scope scope) const {
  MessageStats stats;
  if (!slots_) return stats;
  for (auto slot = scope == Scope::All ? slots_->begin() : first_unwritten(); slot != slots_->end(); ++slot) {
    if (!slot->erased) stats.add(slot->message);
  }
  return stats;
}

// Ids are mostly consecutive, which puts a message at a known distance from either end.
MessageCache::Slots::iterator MessageCache::lower_bound(MessageId id) const {
  const MessageId front = slots_->front().message.id;
  if (id <= front) return slots_->begin();
  const std::uint64_t size = slots_->size();
  for (const std::uint64_t guess :
       {id.counter - front.counter, size - 1 - (slots_->back().message.id.counter - id.counter)}) {
    if (guess >= size) continue;
    const auto slot = slots_->begin() + static_cast<std::ptrdiff_t>(guess);
    if (slot->message.id == id) return slot;
  }
  return std::partition_point(slots_->begin(), slots_->end(), [id](const Slot& slot) { return slot.message.id < id; });
}

MessageCache::Slots::iterator MessageCache::first_unwritten() const {
  return std::partition_point(slots_->begin(), slots_->end(),
                              [](const Slot& slot) { return static_cast<bool>(slot.batch_number); });
}

void MessageCache::drop_vacated() {
  slots_->erase(std::remove_if(slots_->begin(), slots_->end(), [](const Slot& slot) { return slot.erased; }),
                slots_->end());
}

void MessageCache::vacate(Slot& slot) {
  totals_ -= Totals::of(slot.message);
  bytes_ -= charge_for(slot.message);
  if (!slot.batch_number) unwritten_bytes_ -= charge_for(slot.message);
  slot.message.payload = {};
  slot.erased = true;
}

void MessageCache::trim() {
  constexpr std::uint64_t tolerated_slots = 8;
  if (totals_.messages == 0) {
    slots_.reset();
    return;
  }
  while (slots_->front().erased) slots_->pop_front();
  if (slots_->size() > 2 * totals_.messages + tolerated_slots) drop_vacated();
}

}  // namespace warren::cluster
