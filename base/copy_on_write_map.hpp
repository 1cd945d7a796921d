// An ordered map whose copies share their entries, a page at a time, until one of them changes a page. So copying
// 200,000 entries costs some microseconds, and a copy can be read on one thread while the original changes on another.
// Persistent-container libraries offer no ordered map.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>
#include <iterator>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "base/check.hpp"

namespace warren {

// It is read like a const std::map. Unlike there, any change ends the life of all iterators and references. To change a
// map while walking it, walk a copy.
template <class Key, class Value>
class CopyOnWriteMap {
  using Entries = std::map<Key, Value, std::less<>>;

  struct Page {
    Entries entries;                   // Never empty.
    std::atomic<bool> shared = false;  // Once set, the entries never change again.
  };
  struct Slot {
    Key lowest;  // No key of the page is lower. That of the first slot is not used.
    std::shared_ptr<Page> page;
  };

 public:
  using mapped_type = Value;

  class Iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = typename Entries::value_type;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    Iterator(const Slot* slot, const Slot* last, typename Entries::const_iterator at)
        : slot_(slot), last_(last), at_(at) {
      turn_page();
    }

    const value_type& operator*() const { return *at_; }
    const value_type* operator->() const { return &*at_; }
    Iterator& operator++() {
      ++at_;
      turn_page();
      return *this;
    }
    Iterator operator++(int) { return std::exchange(*this, ++Iterator(*this)); }
    bool operator==(const Iterator& other) const { return slot_ == other.slot_ && (!slot_ || at_ == other.at_); }

   private:
    void turn_page() {
      if (at_ != slot_->page->entries.end()) return;
      slot_ = slot_ == last_ ? nullptr : slot_ + 1;
      if (slot_) at_ = slot_->page->entries.begin();
    }

    const Slot* slot_ = nullptr;  // Null at the end.
    const Slot* last_ = nullptr;
    typename Entries::const_iterator at_;
  };

  CopyOnWriteMap() = default;
  CopyOnWriteMap(const CopyOnWriteMap& other) : slots_(other.slots_), size_(other.size_) {
    for (const Slot& slot : slots_) slot.page->shared.store(true, std::memory_order_relaxed);
  }
  CopyOnWriteMap(CopyOnWriteMap&& other) noexcept
      : slots_(std::move(other.slots_)), size_(std::exchange(other.size_, 0)) {}
  CopyOnWriteMap& operator=(CopyOnWriteMap other) noexcept {
    slots_.swap(other.slots_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~CopyOnWriteMap() = default;

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Iterator begin() const {
    return empty() ? end() : Iterator(slots_.data(), &slots_.back(), slots_[0].page->entries.begin());
  }
  Iterator end() const { return {}; }

  Iterator lower_bound(const auto& key) const {
    if (empty()) return end();
    const Slot& slot = slots_[slot_for(key)];
    return {&slot, &slots_.back(), slot.page->entries.lower_bound(key)};
  }
  Iterator find(const auto& key) const {
    const Iterator found = lower_bound(key);
    return found == end() || key < found->first ? end() : found;
  }
  bool contains(const auto& key) const { return find(key) != end(); }
  const Value& at(const auto& key) const {
    const Iterator found = find(key);
    WARREN_CHECK(found != end(), "a key that is asked for by at() exists");
    return found->second;
  }

  // Adds the entry, or replaces the one with that key.
  void put(Key key, Value value) {
    if (empty()) slots_.push_back({key, std::make_shared<Page>()});
    const std::size_t slot = slot_for(key);
    Entries& entries = own(slot);
    if (entries.insert_or_assign(std::move(key), std::move(value)).second) ++size_;
    if (entries.size() > page_max_entries) split(slot);
  }

  Value& edit(const Key& key) {
    WARREN_CHECK(contains(key), "a key that is edited exists");
    return own(slot_for(key)).at(key);
  }

  // The key must exist. It is taken by value, since it may be a part of the entry.
  void erase(Key key) {  // NOLINT(performance-unnecessary-value-param)
    WARREN_CHECK(contains(key), "a key that is erased exists");
    const std::size_t slot = slot_for(key);
    own(slot).erase(key);
    --size_;
    if (slots_[slot].page->entries.empty()) slots_.erase(slots_.begin() + static_cast<std::ptrdiff_t>(slot));
  }

 private:
  static constexpr std::size_t page_max_entries = 256;

  std::size_t slot_for(const auto& key) const {
    const auto after = std::upper_bound(slots_.begin() + 1, slots_.end(), key,
                                        [](const auto& wanted, const Slot& slot) { return wanted < slot.lowest; });
    return static_cast<std::size_t>(after - slots_.begin()) - 1;
  }

  Entries& own(std::size_t slot) {
    std::shared_ptr<Page>& page = slots_[slot].page;
    if (page->shared.load(std::memory_order_relaxed)) {
      auto copy = std::make_shared<Page>();
      copy->entries = page->entries;
      page = std::move(copy);
    }
    return page->entries;
  }

  void split(std::size_t slot) {
    Entries& lower = slots_[slot].page->entries;
    const auto upper = std::make_shared<Page>();
    while (upper->entries.size() < lower.size()) {
      upper->entries.insert(upper->entries.begin(), lower.extract(std::prev(lower.end())));
    }
    slots_.insert(slots_.begin() + static_cast<std::ptrdiff_t>(slot) + 1, {upper->entries.begin()->first, upper});
  }

  std::vector<Slot> slots_;
  std::size_t size_ = 0;
};

}  // namespace warren
