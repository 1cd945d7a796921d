// What a node must learn from the other members before it acts as the member that its data directory says it is. The
// directory may be a clone, an older copy, or one that was displaced. docs/consensus.md lists the checks.
#pragma once

#include <optional>
#include <string>

#include "cluster/consensus/cluster_config.hpp"
#include "cluster/consensus/consensus_context.hpp"
#include "cluster/consensus/store/raft_tables.hpp"

namespace warren::cluster {

class IdentityCheck {
 public:
  // Both outlive it.
  IdentityCheck(const ClusterConfig& config, const LocalState& local) : config_(config), local_(local) {}

  void start(TimePoint now) { started_ = now; }

  // A member that restarts gives the others a moment to tell it that it has been displaced.
  bool may_stand(const Configuration& latest, TimePoint now) const;

  // Whether this start may be announced, which shuts out every other copy of the directory. Any member's first
  // heartbeat may prove this one to be older, so the node waits to hear from those that are up.
  bool has_heard_the_members(const ConsensusContext& context, NodeId leader);

  // What proves that this directory is a clone or an older copy, or nothing.
  std::string proof_of_copy(const PeerStates& peers) const;

  // A node that is its cluster's only voter needs no majority, so nothing else would stop it from serving beside the
  // cluster that it really belongs to. Gives the explanation while such a cluster's members keep dialling it.
  std::string rival_cluster(const ConsensusContext& context) const;

 private:
  const ClusterConfig& config_;
  const LocalState& local_;
  TimePoint started_;
  std::optional<TimePoint> leader_reached_;  // For the first time since the start.
};

}  // namespace warren::cluster
