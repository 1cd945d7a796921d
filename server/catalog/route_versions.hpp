// Tells those who cache a route when it may have changed. Declaring a queue or a binding changes the routes of one name
// only, so the caches of all other names survive it.
#pragma once

#include <array>
#include <atomic>
#include <bitset>
#include <cstdint>
#include <functional>
#include <string_view>

namespace warren::server {

// Names of exchanges whose bindings have changed, and of exchanges and queues that have come or gone. Names share
// slots, so it may hold more than were added, which costs those a needless look into the catalog.
class ReroutedNames {
 public:
  static constexpr std::size_t slots = 1024;
  static std::size_t slot_of(std::string_view name) { return std::hash<std::string_view>{}(name) % slots; }
  static ReroutedNames all() {
    ReroutedNames names;
    names.slots_.set();
    return names;
  }

  void add(std::string_view name) { slots_.set(slot_of(name)); }
  bool has_slot(std::size_t slot) const { return slots_[slot]; }

 private:
  std::bitset<slots> slots_;
};

class RouteVersions {
 public:
  // Take one while reading the catalog. From then on it tells without a lock whether what was read still holds.
  class Watch {
   public:
    Watch() = default;  // One that never holds.
    explicit Watch(const std::atomic<std::uint64_t>& version) : version_(&version), seen_(version) {}
    bool holds() const { return version_ != nullptr && version_->load(std::memory_order_acquire) == seen_; }

   private:
    const std::atomic<std::uint64_t>* version_ = nullptr;
    std::uint64_t seen_ = 0;
  };

  // Both also cover users, permissions, policies and vhosts.
  Watch watch(std::string_view name) const { return Watch(by_slot_[ReroutedNames::slot_of(name)]); }
  Watch watch_all() const { return Watch(overall_); }

  std::uint64_t overall() const { return overall_.load(std::memory_order_acquire); }

  // Call it under the catalog's write lock.
  void raise(const ReroutedNames& names) {
    for (std::size_t slot = 0; slot < by_slot_.size(); ++slot) {
      if (names.has_slot(slot)) ++by_slot_[slot];
    }
    ++overall_;
  }

 private:
  std::array<std::atomic<std::uint64_t>, ReroutedNames::slots> by_slot_{};
  std::atomic<std::uint64_t> overall_ = 1;
};

}  // namespace warren::server
