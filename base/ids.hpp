// The ids that more than one layer speaks of.
#pragma once

#include "base/tagged.hpp"

namespace warren {

// Random, and drawn when the data directory is created. A wiped node keeps its name but gets a new id.
using NodeId = Tagged<struct NodeTag>;

// Random, and minted each time the process starts.
using BootId = Tagged<struct BootTag>;

// Counted by the catalog and never reused, so that late traffic for a deleted queue cannot reach a new one of that
// name.
using QueueId = Tagged<struct QueueTag>;

// Names one copy of a queue on one node. It is renewed whenever that copy loses messages.
using ReplicaId = Tagged<struct ReplicaTag>;

// Rises each time a queue gets a master.
using Epoch = Tagged<struct EpochTag, std::uint32_t>;

// A client connection, unique among those of one boot of one node.
using ConnectionId = Tagged<struct ConnectionTag>;

}  // namespace warren
