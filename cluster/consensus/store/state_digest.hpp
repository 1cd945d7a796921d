// A hash of all applied rows that does not depend on their order, and is kept up to date as they change. Members that
// have applied the same entries have the same digest, unless a bug or a damaged file has made their states differ.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <span>

#include "cluster/consensus/state_machine.hpp"

namespace warren::cluster {

class StateDigest {
 public:
  void put(std::size_t table, const Row& row, std::size_t key_columns);
  void erase(std::size_t table, const Row& key);
  std::uint64_t value() const { return sum_; }

 private:
  boost::unordered_flat_map<std::uint64_t, std::uint64_t> rows_;  // Each row's hash, by the hash of its key.
  std::uint64_t sum_ = 0;
};

}  // namespace warren::cluster
