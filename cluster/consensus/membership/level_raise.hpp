// When the cluster's feature level may rise: once every member is up, understands the new level and does not hold it.
#pragma once

#include <string>

#include "cluster/consensus/raft/raft_types.hpp"
#include "cluster/peers/peer_state.hpp"

namespace warren::cluster {

// The highest level that all these servers are ready for now, and no lower than their present one. `peers` includes
// this node.
FeatureLevel attainable_level(const Configuration& configuration, const PeerStates& peers);

// What keeps the servers from `wanted`, as a sentence that names each node in the way. Empty if nothing does.
std::string level_obstacle(FeatureLevel wanted, const Configuration& configuration, const PeerStates& peers);

}  // namespace warren::cluster
