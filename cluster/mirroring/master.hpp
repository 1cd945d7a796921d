// The replica that leads a queue for one epoch. It numbers new messages, streams them to the mirrors, and says how
// far they are committed. It knows nothing of consumers.
#pragma once

#include <list>
#include <string>
#include <vector>

#include "cluster/mirroring/in_sync_keeper.hpp"
#include "cluster/mirroring/mirror_stream.hpp"
#include "cluster/placement/mirror_rule.hpp"

namespace warren::cluster {

class Master {
 public:
  // `on_progress` is called, maybe from inside a call, when one of the figures below may have moved.
  Master(Surroundings& surroundings, QueueId queue, Replica& replica, const Placement& placement,
         const MirrorRule& rule, Task on_progress);

  // Gives the messages their ids.
  void append(Messages messages);

  // Removes committed messages. The mirrors hear of it with the next append, or a few milliseconds from now.
  void settle(const IdRanges& ids, std::optional<std::uint64_t> body_bytes = {});

  // Starts putting every settle so far on the disk of every in-sync replica: done when secured() reaches the result.
  Round secure();

  // A successor finds this in Mirror::memo(), unless it has restarted.
  void leave_memo(std::string memo);

  MessageId last() const { return source_.last; }
  MessageId next_id() const { return last_numbered_.next(); }
  MessageId committed() const { return committed_; }

  // The round that carries the settles so far, and the latest one that every in-sync mirror has received.
  Round round() const { return unsent_.removed.empty() ? source_.round : source_.round.next(); }
  Round mirrored() const { return mirrored_; }
  Round secured() const { return std::min(mirrored_, own_.round); }

  void on(NodeId from, const ToMaster& message);
  void on_secured();
  void on_placement(const Placement& placement, const MirrorRule& rule);
  void on_view();
  void on_link_reset(NodeId peer);

  InSyncKeeper& keeper() { return keeper_; }
  std::vector<MirrorProgress> progress() const;

 private:
  struct OwnWrite {
    WriteMark mark;
    Position position;
  };

  void send_changes();
  void send_soon();
  void connect();
  void greet(MirrorStream& stream);
  void advance();
  void watch();
  Position due() const;

  StreamSource source_;
  std::list<MirrorStream> streams_;
  InSyncKeeper keeper_;
  Task on_progress_;

  MessageId last_numbered_;
  StreamId last_stream_;
  Changes unsent_;
  std::vector<OwnWrite> own_writes_;
  Position own_;  // How far this node's replica has secured.
  Round last_barrier_;
  MessageId committed_;
  Round mirrored_;

  Timer greeting_timer_;  // While it runs, the queue is new and empty, and its mirrors can wait.
  Timer settle_timer_;
  Timer watchdog_;
};

}  // namespace warren::cluster
