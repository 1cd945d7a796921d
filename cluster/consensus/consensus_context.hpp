// What the parts of consensus read when they decide: this node's knowledge at one moment.
#pragma once

#include "cluster/consensus/cluster_config.hpp"
#include "cluster/consensus/membership/membership.hpp"
#include "cluster/consensus/messages.hpp"
#include "cluster/consensus/raft/raft_types.hpp"
#include "cluster/peers/peer_state.hpp"

namespace warren::cluster {

struct ConsensusContext {
  Incarnation self;
  const ClusterTimings& timings;
  const PeerStates& peers;  // This node is among them, and reachable.
  const Membership& membership;
  const Configuration& configuration;  // The latest that has been applied.
  LogIndex applied = 0;
  TimePoint now;
  WallTime wall_time;
  bool ticked = false;  // A heartbeat has passed since the last context.

  bool reaches(NodeId node) const { return peers.reached(node) != nullptr; }
  bool reaches_majority(const Configuration& configuration) const {
    return configuration.has_majority([this](NodeId node) { return reaches(node); });
  }

  // Whether the member is running, so that no other node may take its name. A member that gave up before it announced
  // its first start does not count.
  bool holds_its_name(const MemberRecord& record) const {
    const PeerState* peer = peers.reached(record.id);
    return peer && (record.boot || !peer->heartbeat.stalled);
  }
  int silence_ticks() const { return static_cast<int>(timings.silence / timings.heartbeat); }
};

}  // namespace warren::cluster
