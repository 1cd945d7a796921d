// A queue at the node that leads it, for one epoch: its sessions with the links, and their commands. What
// becomes of its messages is up to its QueueKind.
//
// Input only records what has happened. advance() then does all that follows from it, once for each batch of the event
// loop. queue_lifecycle.cpp has the part that hands the queue over, and queue_deletion.cpp the part that deletes it.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>

#include "server/queue/master/lost_consumers.hpp"
#include "server/queue/master/queue_expiry.hpp"
#include "server/queue/master/queue_kind.hpp"
#include "server/queue/master/takeover_state.hpp"

namespace warren::server {

struct MasterParts {
  LoopContext& context;
  Gateway& gateway;
  cluster::MirroringContext& mirroring_context;
  std::function<void(QueueId)> on_changed;              // Called at most once between two reports.
  std::function<bool(cluster::OriginId)> is_reopening;  // See StillReopening.
};

class QueueMaster {
 public:
  QueueMaster(const MasterParts& parts, QueuePtr queue, cluster::Replica& replica, TakeoverState takeover);

  void on(LoopAddress from, ToQueue message);
  void on_queue(QueuePtr queue);
  void on_view();

  // Hands the queue over to any in-sync mirror. If there is none, it ends its epoch without a successor.
  void stop();

  bool in_use() const { return !sessions_.empty(); }
  bool owes_answers() const { return !answers_.idle() || !commands_.empty() || !syncing_.empty(); }

  // Whether a new master for the same epoch would do all that this one would: it has used no message id and no stream
  // id, and has no mirror to watch, no client and no deadline.
  bool could_start_anew() const;

  cluster::Master& mirroring() { return master_; }
  QueueReport report();
  QueueReport report_change();

 private:
  struct WaitingCommand {
    cluster::MessageId after;
    LinkSessionRef session;
    QueueCommand command;
  };
  struct AnswerAfterSync {
    cluster::SettleRound round;
    LinkSessionRef session;
    event::Answered answer;
  };

  // During a pause the queue accepts no requests and delivers nothing. It finishes what it has begun, and then suspends
  // its sessions.
  struct Pause {
    enum class Purpose { HandOver, Delete } purpose;
    bool timed_out = false;  // The handover no longer waits for origins that have not replied.
    std::optional<cluster::SettleRound> sync_round;
    bool resigned = false;
    cluster::PlacementVersion until_after;  // If set, a deletion that names this version may still be applied.
  };

  void open(LoopAddress from, cluster::OriginId origin, SessionId id, const OpenSession& request);
  void take(LinkSession& session, Requests& requests);
  void drop(cluster::OriginId origin);
  void begin(LinkSession& session, const QueueCommand& command);
  void add_consumer(LinkSession& session, const ConsumerState& consumer, std::optional<CommandId> command);
  void lose_consumers(const LinkSession& session);
  void forget_commands_of(cluster::OriginId origin);
  bool finish(LinkSession& session, const QueueCommand& command, WallTime now);

  void browse(const LinkSession& session, CommandId command, const BrowseRequest& request);
  void write_client_state(LinkSession& session, CommandId command, const ClientStateRecord& record);
  void back_up(const LinkSession& session, CommandId command, const BackupRequest& request);

  void advance();
  bool may_deliver();
  void deliver_what_is_due();
  void finish_commands(WallTime now);
  void flush_if_full(LinkSession& session);
  void answer_synced();
  void inherit_note(const std::string& encoded);
  void update_note();
  void expect(std::map<cluster::OriginId, NodeId> origins);

  bool should_delete_itself();
  void delete_self();
  void prepare_delete(DeleteConditions conditions, event::Answered& answer);
  void pause_for_delete(bool names_version);
  void call_off_delete();

  void review_lifecycle();
  void pause_for_hand_over();
  void advance_pause();
  void hand_over();
  void resume();

  const MasterParts& parts_;
  LoopContext& context_;
  QueuePtr queue_;
  Deferred advance_;
  cluster::Master master_;
  LinkSessions sessions_;
  Consumers consumers_;
  LostConsumers lost_consumers_;
  QueueExpiry expiry_;
  PublishAnswers answers_;
  std::unique_ptr<QueueKind> kind_;

  std::list<WaitingCommand> commands_;
  std::list<AnswerAfterSync> syncing_;
  SuccessorNote note_;       // As the mirrors were last sent it.
  bool note_stale_ = false;  // The sessions or the consumers have changed since.
  bool had_consumers_ = false;
  std::map<cluster::OriginId, NodeId> expected_;  // Deliveries wait a moment for these to say what they hold.

  std::optional<Pause> pause_;
  bool stopping_ = false;
  WallTime active_at_;
  bool changed_ = false;

  Timer expected_timer_;
  Timer lease_timer_;
  Timer pause_timer_;
  Lifetime lifetime_;
};

}  // namespace warren::server
