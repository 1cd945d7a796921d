// Who is at one end of a connection between nodes.
#pragma once

#include <string>

#include "base/ids.hpp"
#include "base/network.hpp"

namespace warren::cluster {

// Random, and minted when a cluster is founded or recovered. Zero until a node belongs to one.
using ClusterId = Tagged<struct ClusterTag>;

struct Identity {
  ClusterId cluster;
  NodeId node;
  BootId boot;
  std::string name;
  Address address;  // Where it can be dialled.

  bool operator==(const Identity&) const = default;
  void fields(auto& visit) { visit(cluster, node, boot, name, address); }
};

inline bool can_be_dialled(const Address& address) {
  return !address.host.empty() && address.host != "0.0.0.0" && address.host != "::";
}

}  // namespace warren::cluster
