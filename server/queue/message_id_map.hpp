// A hash map for ids that are mostly consecutive, such as those of unacknowledged messages.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstddef>
#include <cstdint>

#include "cluster/storage/message.hpp"

namespace warren::server {

// The map finds a group of slots by a hash's high bits, and tells those apart by its low byte. So this puts every four
// consecutive ids into one group, and going through a million of them in order misses the cache a quarter as often.
struct NeighbourlyIdHash {
  using is_avalanching = void;  // The map is to use the hash as it is.

  std::size_t operator()(cluster::MessageId id) const {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    const std::uint64_t mixed = hash_value(cluster::MessageId{id.epoch, id.counter / 4}) * golden_ratio;
    return mixed ^ (mixed >> 32) ^ (id.counter % 4);
  }
};

template <class Value>
using MessageIdMap = boost::unordered_flat_map<cluster::MessageId, Value, NeighbourlyIdHash>;

}  // namespace warren::server
