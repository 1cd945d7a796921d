// A queue at the node that leads it, for one epoch: its sessions, their commands, and the deliveries. Input only
// records what has happened; advance() then does all that follows from it, once for each batch of the event loop.
// queue_lifecycle.cpp has the part that hands the queue over, and queue_deletion.cpp the part that deletes it.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>

#include "server/queue/intake.hpp"
#include "server/queue/lost_consumers.hpp"
#include "server/queue/mover.hpp"
#include "server/queue/queue_expiry.hpp"

namespace warren::server {

struct MasterParts {
  LoopContext& context;
  Gateway& gateway;
  cluster::Surroundings& surroundings;
  std::function<void(QueueId)> on_changed;  // Once between two reports.
};

class QueueMaster {
 public:
  QueueMaster(const MasterParts& parts, QueuePtr queue, cluster::Replica& replica, Inheritance inheritance);

  void on(LoopAddress from, ToQueue message);
  void on_queue(QueuePtr queue);
  void on_view();

  // Hands over to any in-sync mirror, or else gives the epoch up in good order.
  void stop();

  cluster::Master& mirroring() { return master_; }
  QueueReport report();
  QueueReport report_change();

 private:
  struct WaitingCommand {
    cluster::MessageId after;
    SessionRef session;
    QueueCommand command;
  };
  struct SecuringAnswer {
    cluster::Round round;
    SessionRef session;
    event::Answered answer;
  };

  // While it lasts the queue takes nothing in and delivers nothing. It finishes what it has begun, and then suspends
  // its sessions.
  struct Pause {
    enum class Purpose { HandOver, Delete } purpose;
    bool impatient = false;  // Goes on without the origins that have not replied.
    std::optional<cluster::Round> securing;
    bool resigned = false;
    cluster::PlacementVersion until_after;  // If set, a deletion that names this version may still be applied.
  };

  void open(LoopAddress from, cluster::OriginId origin, SessionId id, const OpenSession& request);
  void take(Session& session, Requests& requests);
  void drop(cluster::OriginId origin);
  void begin(Session& session, const QueueCommand& command);
  void add_consumer(Session& session, const ConsumerState& consumer, std::optional<CommandId> command);
  void lose_consumers(const Session& session);
  void forget_commands_of(cluster::OriginId origin);
  bool finish(Session& session, const QueueCommand& command, WallTime now);

  void browse(const Session& session, CommandId command, const BrowseRequest& request);

  void advance();
  void advance_move();
  bool may_deliver();
  void deliver(WallTime now);
  void hand_to(Consumers::Consumer& consumer, std::span<Delivery> deliveries);
  void finish_commands(WallTime now);
  void flush_if_full(Session& session);
  void answer_secured();
  void inherit_note(const std::string& encoded);
  void update_note();
  void expect(std::map<cluster::OriginId, NodeId> origins);

  bool is_moving() const;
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
  Contents contents_;
  Sessions sessions_;
  Consumers consumers_;
  LostConsumers lost_consumers_;
  QueueExpiry expiry_;
  Intake intake_;
  std::unique_ptr<Mover> mover_;

  std::list<WaitingCommand> commands_;
  std::list<SecuringAnswer> securing_;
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
