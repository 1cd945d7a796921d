// Who holds a queue and who leads it, as agreed through Raft.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/feature_level.hpp"
#include "base/ids.hpp"
#include "cluster/storage/id_set.hpp"

namespace warren::cluster {

using PlacementVersion = Tagged<struct PlacementVersionTag>;

struct InSyncReplica {
  NodeId node;
  // Zero after a promotion with loss, which accepts whatever the node holds. The master fills it in before it leads.
  ReplicaId replica;
  BootId boot;  // When it joined the set. Promotion prefers a node that has not restarted since.
  // Its node no longer has this replica, so it is never promoted. Confirms wait for it while dropping it would take the
  // set below ha-min-in-sync.
  bool lost = false;

  bool operator==(const InSyncReplica&) const = default;
  void fields(auto& visit) { visit(node, replica, boot, lost); }
};

// A copy that may hold confirmed messages which the queue lacks. It was out of reach when a restarted or damaged master
// compared its own copy with the others (rule 10). Nothing is removed from it until a master has compared it too.
struct UncheckedCopy {
  NodeId node;
  MessageId after;  // The queue lacks nothing up to here,
  Epoch before;     // and nothing from this epoch on.
  MessageId known;  // If this copy has no id above this one, the queue needs nothing from it.

  // An operator or the policy chose to go on without it. Its messages are set aside, and do not return to the queue.
  bool forfeited = false;

  bool operator==(const UncheckedCopy&) const = default;
  void fields(auto& visit) { visit(node, after, before, known, forfeited); }

  // `surplus` is what this copy holds and the master does not. Returns what the master should fetch.
  IdSet wanted_among(const IdSet& surplus) const;
};

// Why a master must compare its copy with the others before it leads (rule 10).
enum class MasterCheck : std::uint8_t {
  None,
  Restarted,  // Its disk may lack its latest messages.
  Damaged,    // It has lost messages, and no undamaged copy is in sync.
  Unknown,    // It may lack anything: it was promoted with loss, or an earlier check was cut short.
};
constexpr auto last_values(MasterCheck /*any*/) { return std::array{MasterCheck::None, MasterCheck::Unknown}; }

// Before a mirror is given up, the master reads its own copy from the disk, to be sure that it is as good (rule 11).
enum class Verification : std::uint8_t { None, Requested, Done };
constexpr auto last_values(Verification /*any*/) { return std::array{Verification::None, Verification::Done}; }

struct Placement {
  PlacementVersion version;
  Epoch epoch;
  NodeId master;
  // The master leads only in this boot of its node. Zero means that it stopped in good order, so nobody leads in this
  // epoch.
  BootId master_boot;
  std::vector<NodeId> mirrors;         // The other nodes that hold a replica or should, in sync or not.
  std::vector<InSyncReplica> in_sync;  // Those with every committed message, the master's among them.
  MessageId redelivered_through;       // An earlier master may have delivered the messages up to here.
  NodeId successor;                    // If set, the master hands over to this mirror once it is in sync.
  bool sync_requested = false;         // Under manual sync: an operator asked for the mirrors to be filled.

  // Former members of the in-sync set without which nothing has been confirmed yet. They may still be promoted.
  std::vector<InSyncReplica> eligible;
  std::vector<UncheckedCopy> unchecked;
  MasterCheck check = MasterCheck::None;
  Verification verification = Verification::None;

  bool operator==(const Placement&) const = default;
  void fields(auto& visit) {
    visit(version, epoch, master, master_boot, mirrors, in_sync, redelivered_through, successor, sync_requested);
    visit.added(level_2, "eligible", eligible);
    visit.added(level_2, "unchecked", unchecked);
    visit.added(level_2, "check", check);
    visit.added(level_2, "verification", verification);
  }

  bool includes(NodeId node) const { return node == master || std::ranges::count(mirrors, node) > 0; }
  const InSyncReplica* in_sync_on(NodeId node) const {
    const auto found = std::ranges::find(in_sync, node, &InSyncReplica::node);
    return found == in_sync.end() ? nullptr : &*found;
  }
  bool eligible_on(NodeId node) const { return std::ranges::count(eligible, node, &InSyncReplica::node) > 0; }
  void end_eligibility_of(NodeId node) {
    std::erase_if(eligible, [node](const InSyncReplica& replica) { return replica.node == node; });
  }

  // A node has at most one entry that is forfeited and one that is not. Adding a second widens the first.
  const UncheckedCopy* unchecked_on(NodeId node) const;
  const UncheckedCopy* forfeited_on(NodeId node) const;
  void add_unchecked(const UncheckedCopy& copy);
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
  EligibilityEnded,
  CopyChecked,
  VerificationChanged,
};
constexpr auto last_values(PlacementCause /*any*/) {
  return std::array{PlacementCause::SyncEnded, PlacementCause::VerificationChanged};
}

// A compare-and-set: it takes effect only if `next.version` directly follows the current version.
struct PlacementChange {
  QueueId queue;
  Placement next;
  PlacementCause cause = PlacementCause::Fenced;
  NodeId subject;      // The node that it is about.
  std::string reason;  // For people: "silent for 1.2 s".

  // A change that only raises the version. The caller then edits `next`.
  static PlacementChange after(QueueId queue, Placement current, PlacementCause cause, NodeId subject,
                               std::string reason) {
    current.version = current.version.next();
    return {queue, std::move(current), cause, subject, std::move(reason)};
  }

  void fields(auto& visit) { visit(queue, next, cause, subject, reason); }
};

}  // namespace warren::cluster
