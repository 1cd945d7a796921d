// How two nodes find out, before they exchange a single vote, that one of them runs on an older copy of its data
// directory or on a clone. Every start of a member is announced in the Raft log, and the directory remembers which
// starts it announced. A directory that does not remember the start that the log names as its latest is not the one
// that made it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

#include "base/ids.hpp"

namespace warren::cluster {

// Part of the handshake, so its fields never change.
struct BootHistory {
  // With these, a hello stays within the size of a handshake's frame.
  static constexpr std::size_t most_own = 12;
  static constexpr std::size_t most_members = 16;

  std::uint64_t applied = 0;        // How far the node had applied the log when it noted the rest.
  std::vector<BootId> own;          // The starts of its own directory, from the one that was the latest at `applied`.
  std::map<NodeId, BootId> latest;  // Each other member's latest start at `applied`.

  bool operator==(const BootHistory&) const = default;
  void fields(auto& visit) { visit(applied, own, latest); }

  bool remembers(BootId boot) const { return std::ranges::count(own, boot) > 0; }

  // Whether this history proves that `node`, whose history is `theirs`, has forgotten one of its own starts. Only a
  // node that has applied at least as much can tell.
  bool contradicts(NodeId node, const BootHistory& theirs) const {
    const auto known = latest.find(node);
    return theirs.applied > 0 && applied >= theirs.applied && known != latest.end() && !theirs.remembers(known->second);
  }
};

}  // namespace warren::cluster
