// The replica that leads a queue for one epoch. It numbers new messages, streams them to the mirrors, and says how
// far they are committed. It knows nothing of consumers.
#pragma once

#include <list>
#include <string>
#include <utility>
#include <vector>

#include "cluster/mirroring/in_sync_tracker.hpp"
#include "cluster/mirroring/mirror_stream.hpp"
#include "cluster/placement/mirror_rule.hpp"

namespace warren::cluster {

class Master {
 public:
  // `on_progress` is called, maybe from inside a call, when one of the figures below may have moved.
  Master(MirroringContext& context, QueueId queue, Replica& replica, const Placement& placement, const MirrorRule& rule,
         Task on_progress);

  // Gives the messages their ids.
  void append(Messages messages);

  // Removes committed messages. The mirrors hear of it with the next append, or a few milliseconds from now.
  void settle(const IdList& ids, std::optional<std::uint64_t> body_bytes = {});

  // Starts putting every settle so far on the disk of every in-sync replica: done when synced() reaches the result.
  // That counts as a confirm, so no replica without those settles is eligible afterwards.
  SettleRound sync_settles();

  // As sync_settles(), for a handover. It promises nothing to any client, so eligible replicas stay eligible. Done when
  // flushed() reaches the result.
  SettleRound flush();

  // Sends the mirrors a note for whichever of them becomes master next, which finds it in Mirror::successor_note().
  // Mirrors keep the note in memory only, so one that has restarted has none.
  void set_successor_note(std::string successor_note);
  const std::string& successor_note() const { return source_.successor_note; }

  MessageId last() const { return source_.last; }
  bool has_opened_streams() const { return last_stream_.number > 0; }
  MessageId next_id() const { return last_numbered_.next(); }
  MessageId committed() const { return committed_; }

  // How far publishes may be confirmed. That is committed(), except for inherited messages that an eligible replica may
  // lack. Their confirms are asked for by id, so that a replica stays eligible while no publisher waits for one.
  MessageId confirmable() const { return confirmable_; }
  void want_to_confirm(MessageId id);

  // The round that carries the settles so far, and the latest one that every in-sync mirror has received.
  SettleRound round() const { return unsent_.removed.empty() ? source_.round : source_.round.next(); }
  SettleRound mirrored() const { return mirrored_; }
  SettleRound flushed() const { return std::min(mirrored_, own_.round); }
  SettleRound synced() const { return synced_; }

  // The repair that came before this master has fetched all that it wants from these nodes, so what else they hold may
  // be removed.
  void set_checked_copies(std::vector<NodeId> nodes) { checked_copies_ = std::move(nodes); }

  void on(NodeId from, const ToMaster& message);
  void on_synced();
  void on_placement(const Placement& placement, const MirrorRule& rule);
  void on_view();

  // Frames to or from the peer may have been lost. The next on_view() opens a new stream.
  void close_stream_to(NodeId peer);

  InSyncTracker& tracker() { return tracker_; }
  std::vector<MirrorProgress> progress() const;

 private:
  struct OwnWrite {
    WriteMark mark;
    Position position;
  };

  void send_changes();
  Changes take_unsent();
  void send_soon();
  void connect();
  void request_open(MirrorStream& stream);
  void advance();
  void watch();
  Position due() const;

  StreamSource source_;
  std::list<MirrorStream> streams_;
  InSyncTracker tracker_;
  Task on_progress_;

  MessageId last_numbered_;
  StreamId last_stream_;
  std::vector<NodeId> checked_copies_;
  Changes unsent_;
  std::optional<std::uint64_t> unsent_body_bytes_ = 0;  // Of the removals in unsent_, if every settle has told it.
  std::vector<OwnWrite> own_writes_;
  Position own_;  // How far this node's replica has synced.
  SettleRound last_barrier_;
  MessageId inherited_through_;
  MessageId committed_;
  MessageId confirmable_;
  SettleRound mirrored_;
  SettleRound syncing_;  // The latest round that sync_settles() has returned.
  SettleRound synced_;

  Timer open_timer_;  // While it runs, the queue is new and empty, and its mirrors can wait.
  Timer settle_timer_;
  Timer watchdog_;
};

}  // namespace warren::cluster
