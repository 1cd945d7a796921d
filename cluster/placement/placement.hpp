// Who holds a queue and who leads it, as agreed through Raft, and the rule that says who should.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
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

struct MirrorRule {
  enum class Mode : std::uint8_t { None, All, Exactly, Nodes };
  enum class Sync : std::uint8_t { Automatic, Manual };
  enum class Promote : std::uint8_t { WhenSynced, Always };
  enum class Locator : std::uint8_t { ClientLocal, Balanced, Random };

  Mode mode = Mode::None;
  std::uint32_t count = 1;         // For Exactly. It includes the master.
  std::vector<std::string> nodes;  // For Nodes.
  Sync sync = Sync::Automatic;
  Promote on_failure = Promote::WhenSynced;
  Promote on_shutdown = Promote::WhenSynced;
  Locator locator = Locator::ClientLocal;
  std::optional<std::uint32_t> min_in_sync;

  bool operator==(const MirrorRule&) const = default;
  void fields(auto& visit) { visit(mode, count, nodes, sync, on_failure, on_shutdown, locator, min_in_sync); }

  // RabbitMQ's policies say rabbit@n1 for the node n1.
  bool lists(std::string_view name) const {
    return std::ranges::any_of(nodes, [name](std::string_view listed) {
      return listed == name || listed.substr(listed.find('@') + 1) == name;
    });
  }

  // How many replicas the rule wants in a cluster of this size.
  std::size_t wanted(std::size_t cluster_size) const {
    const std::size_t asked = mode == Mode::All       ? cluster_size
                              : mode == Mode::Exactly ? count
                              : mode == Mode::Nodes   ? nodes.size()
                                                      : 1;
    return std::max<std::size_t>(1, std::min(asked, cluster_size));
  }

  // Failures never shrink the in-sync set below this.
  std::size_t floor(std::size_t cluster_size) const {
    const std::size_t replicas = wanted(cluster_size);
    return min_in_sync ? std::clamp<std::size_t>(*min_in_sync, 1, replicas) : (replicas + 1) / 2;
  }
};

}  // namespace warren::cluster
