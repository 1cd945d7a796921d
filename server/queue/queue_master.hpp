// A queue at the node that leads it, for one epoch: its sessions, their commands, and the deliveries. Input only
// records what has happened; advance() then does all that follows from it, once for each batch of the event loop.
// queue_lifecycle.cpp has the part that hands the queue over or deletes it.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>

#include "server/queue/intake.hpp"
#include "server/queue/mover.hpp"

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
  // Spares a successor from delivering what a consumer still holds, and from forgetting that it is auto-delete's turn.
  struct Memo {
    bool had_consumers = false;
    std::map<cluster::OriginId, NodeId> consuming;

    bool operator==(const Memo&) const = default;
    void fields(auto& visit) { visit(had_consumers, consuming); }
  };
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
  };

  void open(LoopAddress from, cluster::OriginId origin, SessionId id, const OpenSession& request);
  void take(Session& session, Requests& requests);
  void drop(cluster::OriginId origin);
  void begin(Session& session, const QueueCommand& command);
  void add_consumer(Session& session, const ConsumerState& consumer, std::optional<CommandId> command);
  Result<> prepare_delete(DeleteConditions conditions);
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
  void update_memo();
  void expect(std::map<cluster::OriginId, NodeId> origins);

  void review_lifecycle();
  bool abandoned() const;
  void watch_for_disuse();
  void delete_self();
  void pause(Pause::Purpose purpose, Duration limit);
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
  Intake intake_;
  std::unique_ptr<Mover> mover_;

  std::list<WaitingCommand> commands_;
  std::list<SecuringAnswer> securing_;
  Memo memo_;
  std::map<cluster::OriginId, NodeId> expected_;  // Deliveries wait a moment for these to say what they hold.

  std::optional<Pause> pause_;
  bool stopping_ = false;
  std::optional<TimePoint> used_at_;  // Unset while it has consumers.
  WallTime active_at_;
  bool changed_ = false;

  Timer expected_timer_;
  Timer lease_timer_;
  Timer pause_timer_;
  Timer disuse_timer_;
  Lifetime lifetime_;
};

}  // namespace warren::server
