// The messages between a link and its queue's master, whether that is on the same event loop, another loop or another
// node. An origin is the event loop that a link belongs to. To settle a delivery is to acknowledge, requeue or reject
// it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <variant>
#include <vector>

#include "base/feature_level.hpp"
#include "cluster/placement/placement.hpp"
#include "server/queue/gateway.hpp"

namespace warren::server {

// Rises each time that an origin opens a session. A message with an older id is ignored, since messages after it may
// have been lost.
using SessionId = Tagged<struct SessionTag>;
using CommandId = Tagged<struct CommandTag>;

// Numbers the batches of settles in a session. Those in OpenSession are batch 1.
using SettleCount = Tagged<struct SettleCountTag>;

struct Settles {
  cluster::IdRanges acknowledged;
  cluster::IdRanges requeued;
  cluster::IdRanges rejected;
  cluster::IdRanges declined;

  bool empty() const { return acknowledged.empty() && requeued.empty() && rejected.empty() && declined.empty(); }
  void fields(auto& visit) {
    visit(acknowledged, requeued, rejected);
    visit.added(level_2, "declined", declined);
  }
};

// Identifies a message, along with its size, which the queue would otherwise have to read from disk.
struct MessageRef {
  cluster::MessageId id;
  std::uint32_t body_bytes = 0;

  void fields(auto& visit) { visit(id, body_bytes); }
};

struct ConsumerState {
  ConsumerId id;
  ConsumerOptions options;  // With the credit that is left.
  WallTime began;           // The oldest consumer is the single active one, under any master.

  void fields(auto& visit) { visit(id, options, began); }
};

// Replaces the origin's last session. It carries all of the link's state, so a new master needs nothing from the old
// one.
struct OpenSession {
  BootId boot;
  Epoch epoch;
  std::vector<ConsumerState> consumers;
  std::vector<MessageRef> held;
  Settles settles;  // Those that the mirrors may not have.

  void fields(auto& visit) { visit(boot, epoch, consumers, held, settles); }
};

namespace command {

struct Consume {
  ConsumerState consumer;

  void fields(auto& visit) { visit(consumer); }
};
struct Cancel {
  ConsumerId consumer;
  bool in_turn = false;  // See Gateway::cancel_in_turn.

  void fields(auto& visit) {
    visit(consumer);
    visit.added(level_2, "in_turn", in_turn);
  }
};
struct SetOnDemand {
  ConsumerId consumer;
  bool on_demand = false;

  void fields(auto& visit) { visit(consumer, on_demand); }
};
struct Get {};
struct Count {};
struct CountIdleConsumers {
  static constexpr FeatureLevel since = level_2;
};
struct ReadClientState {
  static constexpr FeatureLevel since = level_2;
};
struct Purge {};
struct SyncSettles {};

// Checks the conditions of a deletion. If there are any and they hold, the master pauses, so that they go on holding
// until the origin has deleted the queue through the catalog.
struct PrepareDelete {
  DeleteConditions conditions;

  void fields(auto& visit) { visit(conditions); }
};

struct SetHold {
  static constexpr FeatureLevel since = level_2;

  Hold hold = Hold::Renew;

  void fields(auto& visit) { visit(hold); }
};

struct ForgetPosition {
  static constexpr FeatureLevel since = level_2;
  std::string name;
  void fields(auto& visit) { visit(name); }
};

}  // namespace command

struct QueueCommand {
  CommandId id;
  std::variant<command::Consume, command::Cancel, command::SetOnDemand, command::Get, command::Count, command::Purge,
               command::SyncSettles, command::PrepareDelete, BrowseRequest, BackupRequest, command::SetHold,
               command::CountIdleConsumers, command::ForgetPosition, command::ReadClientState, ClientStateRecord>
      action;

  void fields(auto& visit) { visit(id, action); }
};

struct Grant {
  ConsumerId consumer;
  Credit credit;

  void fields(auto& visit) { visit(consumer, credit); }
};

// The master handles these in the order of the fields.
struct Requests {
  Settles settles;
  std::vector<Grant> grants;
  cluster::Sequence answered_through;  // The origin has seen the answers to its publishes up to here.
  bool rewound = false;                // These publishes are the response to event::Rewind.
  cluster::Messages publishes;
  std::vector<cluster::Sequence> forwarded;  // Those of them that are dead letters or being moved.
  std::vector<cluster::Sequence> moved;      // Those of the forwarded ones that come from Sender::Mover.
  std::optional<QueueCommand> command;
  std::map<cluster::Sequence, Milliseconds> restored;  // The publishes that come from Sender::Restore, with their ages.
  std::vector<StreamProgress> progress;                // These take the place of settles and grants in a stream.

  void fields(auto& visit) {
    visit(settles, grants, answered_through, rewound, publishes, forwarded, command);
    visit.added(level_2, "moved", moved);
    visit.added(level_2, "restored", restored);
    visit.added(level_2, "progress", progress);
  }
};

struct CloseSession {};

struct ToQueue {
  cluster::OriginId origin;
  SessionId session;
  std::variant<OpenSession, Requests, CloseSession> body;

  void fields(auto& visit) { visit(origin, session, body); }
};

namespace event {

struct Opened {};

// Answers every publish up to this one that has no answer yet.
struct Published {
  cluster::Sequence through;
  PublishOutcome outcome = PublishOutcome::Committed;

  void fields(auto& visit) { visit(through, outcome); }
};

// Asks the origin to send its unanswered publishes again. They were ignored because they followed a refusal that the
// origin had not yet seen. Had one of them been accepted, the next master would see the higher sequence, take the
// refused publish for a repeat, and confirm it.
struct Rewind {};

// The next `count` entries of ToLink::deliveries are for this consumer.
struct Delivered {
  ConsumerId consumer;
  std::uint32_t count = 0;

  void fields(auto& visit) { visit(consumer, count); }
};
struct Answered {
  CommandId command;
  std::optional<Error> error;
  QueueCounts counts;
  std::optional<Delivery> delivery;
  std::optional<BrowsedPage> page;
  cluster::PlacementVersion checked_version;  // Of PrepareDelete: the conditions hold until this version has passed.
  std::uint64_t held = 0;                     // Of PrepareDelete and SetHold: all messages, ready or not.
  std::optional<BackupProgress> backup;       // Of a BackupRequest, whose messages are in `page`.
  std::optional<StreamStarted> started;       // Of Consume, in a stream.
  std::string client_state;                   // Of ReadClientState.

  void fields(auto& visit) {
    visit(command, error, counts, delivery, page);
    visit.added(level_2, "checked_version", checked_version);
    visit.added(level_2, "held", held);
    visit.added(level_2, "backup", backup);
    visit.added(level_2, "started", started);
    visit.added(level_2, "client_state", client_state);
  }
};
struct Cancelled {
  ConsumerId consumer;

  void fields(auto& visit) { visit(consumer); }
};
struct Waiting {
  ConsumerId consumer;

  void fields(auto& visit) { visit(consumer); }
};
struct CreditReturned {
  ConsumerId consumer;
  std::int64_t messages = 0;

  void fields(auto& visit) { visit(consumer, messages); }
};

// The master is pausing, and has ignored whatever it has not answered. The origin replies with CloseSession, keeps its
// consumers and messages, and waits for the placement to change.
struct Suspended {};

// The master has dropped the session, and the origin should open another now.
struct Ended {};

// A stream may be read up to this id, at any replica that has come as far under this master.
struct Readable {
  static constexpr FeatureLevel since = level_2;
  cluster::MessageId through;
  void fields(auto& visit) { visit(through); }
};

}  // namespace event

using SessionEvent =
    std::variant<event::Opened, event::Published, event::Rewind, event::Delivered, event::Answered, event::Cancelled,
                 event::Waiting, event::CreditReturned, event::Suspended, event::Ended, event::Readable>;

struct ToLink {
  cluster::OriginId origin;
  SessionId session;
  SettleCount settles_mirrored;
  std::vector<SessionEvent> events;
  std::vector<Delivery> deliveries;

  void fields(auto& visit) { visit(origin, session, settles_mirrored, events, deliveries); }
};

// A replica's answer to ReadStream.
struct StreamPage {
  static constexpr FeatureLevel since = level_2;

  ConsumerKey reader;
  std::uint64_t number = 0;
  bool refused = false;            // This replica cannot vouch for that part of the stream.
  std::vector<Delivery> messages;  // The counter of each id is the message's offset.
  cluster::MessageId through;      // Where to go on.
  std::uint64_t next_offset = 0;   // After the last message that was looked at, or zero if there was none.

  void fields(auto& visit) { visit(reader, number, refused, messages, through, next_offset); }
};

}  // namespace warren::server
