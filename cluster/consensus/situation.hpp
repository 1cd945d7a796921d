// What the parts of consensus read when they decide: this node's knowledge at one moment.
#pragma once

#include "cluster/consensus/cluster_config.hpp"
#include "cluster/consensus/messages.hpp"
#include "cluster/consensus/raft_types.hpp"
#include "cluster/consensus/seating.hpp"
#include "cluster/peers/peer_state.hpp"

namespace warren::cluster {

struct Situation {
  Incarnation self;
  const ClusterTimings& timings;
  const PeerStates& peers;  // This node is among them, and reachable.
  const Seating& seating;
  const Configuration& configuration;  // The latest that has been applied.
  LogIndex applied = 0;
  TimePoint now;
  WallTime wall_time;
  bool ticked = false;  // A heartbeat has passed since the last situation.

  bool reaches(NodeId node) const { return peers.reached(node) != nullptr; }
  bool reaches_majority(const Configuration& configuration) const {
    return configuration.has_majority([this](NodeId node) { return reaches(node); });
  }

  // Whether no other node may take the member's name just now. One that withdrew before it ever took part has no claim.
  bool holds_its_name(const Seat& seat) const {
    const PeerState* peer = peers.reached(seat.id);
    return peer && (seat.boot || !peer->pulse.stalled);
  }
  int silence_ticks() const { return static_cast<int>(timings.silence / timings.heartbeat); }
};

}  // namespace warren::cluster
