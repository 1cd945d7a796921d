// Seeded random numbers (SplitMix64), so that a simulation replays. Not for secrets.
#pragma once

#include <cstdint>

namespace warren {

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }

  std::uint64_t below(std::uint64_t bound) { return next() % bound; }
  bool one_in(std::uint64_t odds) { return below(odds) == 0; }

  // Never zero, and within 63 bits so that SQLite shows it as it is.
  template <class Id>
  Id id() {
    return Id((next() >> 1) | 1);
  }

 private:
  std::uint64_t state_;
};

}  // namespace warren
