// Who holds a queue and who leads it, as agreed through Raft.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/ids.hpp"
#include "cluster/storage/message.hpp"

namespace warren::cluster {

using PlacementVersion = Tagged<struct PlacementVersionTag>;

struct InSyncReplica {
  NodeId node;
  ReplicaId replica;  // Zero after a forced promotion: whatever the node holds. The master fills it in before it leads.
  BootId boot;        // When it joined the set. Promotion prefers a node that has not restarted since.
  bool lost = false;  // Its node no longer has this replica. It is still waited for at the floor, but never promoted.

  bool operator==(const InSyncReplica&) const = default;
  void fields(auto& visit) { visit(node, replica, boot, lost); }
};

struct Placement {
  PlacementVersion version;
  Epoch epoch;
  NodeId master;
  BootId master_boot;  // It leads only in this boot. Zero: it stopped in good order, and nobody leads in this epoch.
  std::vector<NodeId> mirrors;         // The other nodes that hold a replica or should, in sync or not.
  std::vector<InSyncReplica> in_sync;  // Those with every committed message, the master's among them.
  MessageId redelivered_through;       // An earlier master may have delivered the messages up to here.
  NodeId successor;                    // If set, the master hands over to this mirror once it is in sync.
  bool sync_requested = false;         // Under manual sync: an operator asked for the mirrors to be filled.

  bool operator==(const Placement&) const = default;
  void fields(auto& visit) {
    visit(version, epoch, master, master_boot, mirrors, in_sync, redelivered_through, successor, sync_requested);
  }

  bool includes(NodeId node) const { return node == master || std::ranges::count(mirrors, node) > 0; }
  const InSyncReplica* in_sync_on(NodeId node) const {
    const auto found = std::ranges::find(in_sync, node, &InSyncReplica::node);
    return found == in_sync.end() ? nullptr : &*found;
  }
};

// These are stored: add at the end.
enum class PlacementCause : std::uint8_t {
  MirrorSynced,
  MirrorDropped,
  Fenced,  // Changes nothing but the version, so that an earlier proposal can no longer succeed.
  ReplicaLost,
  ReplicaNamed,
  HandedOver,
  MasterStopped,
  Promoted,
  PromotedWithLoss,
  MirrorsChanged,
  MoveRequested,
  SyncRequested,
  MoveCancelled,
  SyncEnded,
};
constexpr auto last_values(PlacementCause /*any*/) { return std::array{PlacementCause::SyncEnded}; }

// A compare-and-set: it takes effect only if `next.version` directly follows the current version.
struct PlacementChange {
  QueueId queue;
  Placement next;
  PlacementCause cause = PlacementCause::Fenced;
  NodeId subject;      // The node that it is about.
  std::string reason;  // For people: "silent for 1.2 s".

  // One that so far only moves the version.
  static PlacementChange after(QueueId queue, Placement current, PlacementCause cause, NodeId subject,
                               std::string reason) {
    current.version = current.version.next();
    return {queue, std::move(current), cause, subject, std::move(reason)};
  }

  void fields(auto& visit) { visit(queue, next, cause, subject, reason); }
};

}  // namespace warren::cluster
