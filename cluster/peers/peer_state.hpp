// What a node's control connections tell it about the other nodes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "cluster/peers/identity.hpp"

namespace warren::cluster {

// How far a peer's data directory had got when a node last heard from one run of that peer.
struct GenerationSeen {
  BootId boot;
  std::uint64_t generation = 0;

  bool operator==(const GenerationSeen&) const = default;
  void fields(auto& visit) { visit(boot, generation); }
};

// What a node says of itself in each heartbeat.
struct Heartbeat {
  bool troubled = false;  // Its message store is stuck or has failed.
  bool stalled = false;   // Its consensus thread has stopped making progress.
  bool stopping = false;
  std::vector<NodeId> reaches;
  GenerationSeen your_last_run;  // What the sender remembers of the receiver's previous run.

  // These are set only in transit, so that stored heartbeats with the same content compare equal.
  std::optional<WallTime> sent_at;
  std::uint64_t generation = 0;  // Of the sender's data directory. Zero until it has risen in this run.

  bool operator==(const Heartbeat&) const = default;
  void fields(auto& visit) {
    visit(troubled, stalled, stopping, reaches);
    visit.added(level_2, "sent_at", sent_at);
    visit.added(level_2, "generation", generation);
    visit.added(level_2, "your_last_run", your_last_run);
  }
};

struct PeerState {
  Identity identity;    // Its address is the one at which this node reached it.
  Heartbeat heartbeat;  // The latest.
  bool reachable = false;
  bool dead = false;             // Its connection was reset and cannot be reopened.
  bool exited = false;           // It is dead, and had said that it was stopping.
  std::uint64_t serial = 0;      // Rises with each new connection: what was sent before may be lost.
  Milliseconds clock_offset{0};  // See ClockOffset.

  bool operator==(const PeerState&) const = default;
};

// A node that takes this one for a member of its cluster, but disagrees with it about what that cluster is.
struct Rival {
  enum class Kind : std::uint8_t {
    OtherCluster,
    LaterPast,  // It knows of a start of this node that this node's data directory does not remember.
  };
  Kind kind = Kind::OtherCluster;
  std::string name;

  bool operator==(const Rival&) const = default;
};

struct PeerStates {
  std::map<NodeId, PeerState> peers;
  std::vector<std::string> refusals;  // Why connections with other nodes are being refused, for people.
  bool original_runs = false;         // This node is a clone, and has met the node that it was copied from.
  std::optional<Rival> rival;         // Set while one keeps dialling this node.

  bool operator==(const PeerStates&) const = default;

  const PeerState* find(NodeId node) const {
    const auto found = peers.find(node);
    return found == peers.end() ? nullptr : &found->second;
  }
  const PeerState* reached(NodeId node) const {
    const PeerState* peer = find(node);
    return peer && peer->reachable ? peer : nullptr;
  }
  std::vector<NodeId> reachable() const {
    std::vector<NodeId> nodes;
    for (const auto& [node, peer] : peers) {
      if (peer.reachable) nodes.push_back(node);
    }
    return nodes;
  }
};

// Where to look for a node. Its name is empty if it is not known yet.
struct Contact {
  std::string name;
  Address address;

  bool operator==(const Contact&) const = default;
  void fields(auto& visit) { visit(name, address); }
};

}  // namespace warren::cluster
