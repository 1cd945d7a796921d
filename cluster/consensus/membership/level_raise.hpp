// When the cluster's feature level may rise: once every member is up, understands the new level and does not hold it.
#pragma once

#include <string>

#include "cluster/consensus/consensus_context.hpp"
#include "cluster/consensus/raft/raft_types.hpp"

namespace warren::cluster {

// The highest level that all these servers are ready for now, and no lower than their present one.
FeatureLevel attainable_level(const Configuration& configuration, const ConsensusContext& context);

// What keeps the servers from `wanted`, as a sentence that names each node in the way. Empty if nothing does.
std::string level_obstacle(FeatureLevel wanted, const Configuration& configuration, const ConsensusContext& context);

// The same for a member whose catalog differs from the majority's.
std::string catalog_obstacle(std::string_view member);

}  // namespace warren::cluster
