// What a replica does before it leads if other copies may hold confirmed messages that it lacks (rule 10). It asks
// those copies what they hold, and fetches the difference. They hold still meanwhile, since no master leads in this
// epoch yet. A copy that does not answer is noted in the placement, to be asked when it returns.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <vector>

#include "cluster/mirroring/mirroring_context.hpp"
#include "cluster/storage/replica.hpp"

namespace warren::cluster {

class Repair {
 public:
  // Whether the placement's master has anything to ask before it leads.
  static bool is_needed(const Placement& placement, const ClusterView& view);

  // Whether a fetched message may enter the queue. If it is empty, all may.
  using Filter = std::function<bool(const Message&)>;

  // `in_sync_id` is the id by which the in-sync set last named this replica. `on_done` is called from a task of its
  // own, once all that was fetched is on the disk.
  Repair(MirroringContext& context, QueueId queue, Replica& replica, const Placement& placement, ReplicaId in_sync_id,
         Filter admit, Task on_done);

  void on(NodeId from, const ToMaster& message);
  void on_synced();
  void on_connection_reset(NodeId peer);

  Epoch epoch() const { return epoch_; }
  bool done() const { return done_; }

  // After a restart the first repair fetches nothing: its conclusion only records in the placement which copies have
  // more, and a second repair fetches that. If the first fetched too, a crash could leave gaps below the highest id,
  // and no record that anything is missing.
  bool needs_second_round() const { return !postponed_.empty(); }

  // The nodes from which this repair has nothing left to fetch.
  const std::vector<NodeId>& answered() const { return answered_; }

  // Once done(), the change that ends the check. It records that the master's copy is complete, or that messages may
  // have been lost.
  PlacementChange conclusion(const Placement& current) const;

 private:
  struct Source {
    NodeId node;
    ReplicaId in_sync_id;                      // By which the in-sync set names its copy, if this is a check.
    std::vector<UncheckedCopy> wanted_ranges;  // Which of its messages are wanted.
    std::optional<IdSet> wanted;               // Unset until it has said what it holds.
    std::uint32_t request = 0;                 // The number of the unanswered read, or zero.
    IdRanges asked;
    WriteMark written;  // The next read waits for this, so that a slow disk fills no memory.
    int silent_ticks = 0;
  };

  bool lacks_messages() const { return check_ == MasterCheck::Damaged || check_ == MasterCheck::Unknown; }
  std::optional<IdSet> still_lost() const;
  UncheckedCopy possible_loss(NodeId node) const;
  void take(Source& source, const HeldIds& held_ids);
  void take(Source& source, const ReadReply& reply);
  void send_request(const Source& source);
  bool given_up(const Source& source) const;
  void advance();
  void tick();

  MirroringContext& context_;
  QueueId queue_;
  Replica& replica_;
  Epoch epoch_;
  PlacementVersion version_;
  MasterCheck check_;
  std::optional<IdSet> lost_;  // Unset if anything may be missing.
  // last_held_ and highest_ are recorded before anything is fetched. Messages from a damaged copy may have gaps, so the
  // highest id afterwards does not show how far this replica is complete.
  MessageId last_held_;
  MessageId highest_;
  Filter admit_;
  Task on_done_;

  std::list<Source> sources_;
  std::vector<UncheckedCopy> postponed_;
  std::vector<NodeId> answered_;
  std::vector<NodeId> unanswered_;
  std::uint32_t last_request_ = 0;
  std::uint64_t fetched_ = 0;
  WriteMark written_;
  bool done_ = false;
  Timer timer_;
};

}  // namespace warren::cluster
