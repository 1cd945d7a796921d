// What would become of the cluster and of each queue if one node stopped now.
#pragma once

#include <cstdint>

#include "cluster/placement/placed_queue.hpp"

namespace warren::cluster {

// From the mildest to the worst.
enum class StopEffect : std::uint8_t {
  None,
  SingleCopy,    // It goes on, with one complete copy.
  Deleted,       // No other running node has a complete copy, and it does not outlast a restart.
  ConfirmsWait,  // The in-sync set is already down to ha-min-in-sync.
  Unavailable,   // No other running node has a complete copy.
};

StopEffect effect_of_stopping(NodeId node, const PlacedQueue& queue, const Roster& roster);

bool majority_without(NodeId node, const Roster& roster);

}  // namespace warren::cluster
