// Who is at one end of a connection between nodes.
#pragma once

#include <string>

#include "base/feature_level.hpp"
#include "base/ids.hpp"
#include "base/network.hpp"

namespace warren::cluster {

// Random, and minted when a cluster is founded or recovered. Zero until a node belongs to one.
using ClusterId = Tagged<struct ClusterTag>;

// The program that a node runs, as it announces it to each peer. Every release must be able to read this from every
// other, so its fields never change.
struct Release {
  std::string version;
  FeatureLevel highest = highest_level;
  bool holds_level = false;   // Its operator wants to be able to go back, so the cluster's level must not rise.
  std::string regex_library;  // Its version, since two versions may disagree about a pattern.

  bool operator==(const Release&) const = default;
  void fields(auto& visit) { visit(version, highest, holds_level, regex_library); }
};

struct Identity {
  ClusterId cluster;
  NodeId node;
  BootId boot;
  std::string name;
  Address address;  // Where it can be dialled.
  Release release;  // Not in fields(): the handshake encodes it separately.

  bool operator==(const Identity&) const = default;
  void fields(auto& visit) { visit(cluster, node, boot, name, address); }
};

inline bool can_be_dialled(const Address& address) {
  return !address.host.empty() && address.host != "0.0.0.0" && address.host != "::";
}

}  // namespace warren::cluster
