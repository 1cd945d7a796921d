// The changes that can be asked of the catalog. They are stored in the Raft log, so they grow only as
// base/wire.hpp describes.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/feature_level.hpp"
#include "cluster/placement/placement.hpp"
#include "server/catalog/bridge.hpp"
#include "server/catalog/events.hpp"
#include "server/catalog/records.hpp"

namespace warren::server {

// Makes vhost "/" and the first administrator. Only the first of these in a cluster's life does anything.
struct Seed {
  std::string user;
  Password password;
  bool loopback_only = false;
  bool default_password = false;
  std::string cluster_name;  // If empty, one is made from the proposer's name.

  void fields(auto& visit) { visit(user, password, loopback_only, default_password, cluster_name); }
};

// What is left unset stays as it is.
struct PutVhost {
  std::string name;
  std::optional<std::string> description;
  std::optional<std::vector<std::string>> tags;
  std::optional<bool> tracing;
  std::optional<QueueType> default_queue_type;
  std::string creator;  // If it names a user, a new vhost grants that user everything.

  void fields(auto& visit) { visit(name, description, tags, tracing, default_queue_type, creator); }
};

struct DeleteVhost {
  std::string name;

  void fields(auto& visit) { visit(name); }
};

// What is left unset stays as it is. A new user without a password cannot log in.
struct PutUser {
  std::string name;
  std::optional<Password> password;
  std::optional<std::vector<std::string>> tags;
  bool default_password = false;  // The new password is the well-known one.

  void fields(auto& visit) { visit(name, password, tags, default_password); }
};

struct DeleteUser {
  std::string name;

  void fields(auto& visit) { visit(name); }
};

struct PutPermission {
  std::string vhost;
  std::string user;
  std::string configure;
  std::string write;
  std::string read;

  void fields(auto& visit) { visit(vhost, user, configure, write, read); }
};

struct DeletePermission {
  std::string vhost;
  std::string user;

  void fields(auto& visit) { visit(vhost, user); }
};

struct PutTopicPermission {
  std::string vhost;
  std::string user;
  std::string exchange;
  std::string write;
  std::string read;

  void fields(auto& visit) { visit(vhost, user, exchange, write, read); }
};

struct DeleteTopicPermission {
  std::string vhost;
  std::string user;
  std::optional<std::string> exchange;  // Unset: all of them.

  void fields(auto& visit) { visit(vhost, user, exchange); }
};

struct DeclareExchange {
  std::string vhost;
  std::string name;
  std::string type;
  bool durable = false;
  bool auto_delete = false;
  bool internal = false;
  FieldTable arguments;

  void fields(auto& visit) { visit(vhost, name, type, durable, auto_delete, internal, arguments); }
};

struct DeleteExchange {
  std::string vhost;
  std::string name;
  bool if_unused = false;

  void fields(auto& visit) { visit(vhost, name, if_unused); }
};

struct DeclareQueue {
  std::string vhost;
  std::string name;
  bool durable = false;
  bool auto_delete = false;
  bool exclusive = false;
  FieldTable arguments;
  std::optional<ConnectionRef> connection;  // Who asks. An exclusive queue belongs to it.
  bool server_named = false;                // The caller made the name up, so it may begin with "amq.".
  NodeId node;                              // The client's node. Zero: the one that submits this.

  void fields(auto& visit) {
    visit(vhost, name, durable, auto_delete, exclusive, arguments, connection, server_named, node);
  }
};

// The caller has already checked the queue's owner, and asked its master whether it is unused or empty.
struct DeleteQueue {
  QueueId queue;
  cluster::PlacementVersion if_version;  // Unless zero, fails with Conflict if the placement has moved on.
  // Unless zero, fails with Conflict if the queue has had a new master since the check, which may have taken messages.
  Epoch if_epoch;

  void fields(auto& visit) { visit(queue, if_version, if_epoch); }
};

// For queues that the cluster deletes by itself. A queue whose placement has changed meanwhile is skipped.
struct DeleteQueues {
  std::vector<DeleteQueue> queues;
  std::string reason;  // For the history.

  void fields(auto& visit) { visit(queues, reason); }
};

// Deletes the exclusive queues of a connection that has closed.
struct DeleteOwnedQueues {
  ConnectionRef owner;

  void fields(auto& visit) { visit(owner); }
};

struct Bind {
  std::string vhost;
  Binding binding;
  std::optional<ConnectionRef> connection;  // Who asks.

  void fields(auto& visit) { visit(vhost, binding, connection); }
};

struct Unbind {
  std::string vhost;
  Binding binding;
  std::optional<ConnectionRef> connection;

  void fields(auto& visit) { visit(vhost, binding, connection); }
};

struct PutPolicy {
  PolicyKind kind = PolicyKind::Regular;
  std::string vhost;
  std::string name;
  std::string pattern;
  std::string apply_to = "all";
  std::int64_t priority = 0;
  FieldTable definition;
  std::string author;
  bool imported = false;  // Keys for what Warren does not run, such as streams, are then kept instead of refused.

  void fields(auto& visit) { visit(kind, vhost, name, pattern, apply_to, priority, definition, author, imported); }
};

struct DeletePolicy {
  PolicyKind kind = PolicyKind::Regular;
  std::string vhost;
  std::string name;
  std::string author;

  void fields(auto& visit) { visit(kind, vhost, name, author); }
};

// In the next three commands, an absent value deletes the entry.
struct SetParameter {
  std::string vhost;
  std::string component;
  std::string name;
  std::optional<std::string> json;

  // Of a shovel or an upstream. If it is unset, a new one starts, and one that exists stays as it is.
  std::optional<bool> stopped;

  void fields(auto& visit) {
    visit(vhost, component, name, json);
    visit.added(level_2, "stopped", stopped);
  }
};

struct SetGlobalParameter {
  std::string name;  // "cluster_name" holds the cluster's name.
  std::optional<std::string> json;

  void fields(auto& visit) { visit(name, json); }
};

enum class LimitScope : std::uint8_t { Vhost, User };
constexpr auto last_values(LimitScope /*any*/) { return std::array{LimitScope::User}; }

struct SetLimit {
  LimitScope scope = LimitScope::Vhost;
  std::string subject;  // The vhost or the user.
  std::string name;
  std::optional<std::int64_t> value;

  void fields(auto& visit) { visit(scope, subject, name, value); }
};

// Each is a compare-and-set of its own: the outcome says which took effect.
struct ChangePlacements {
  std::vector<cluster::PlacementChange> changes;
  std::string author;  // Set if an operator asked for them.

  void fields(auto& visit) { visit(changes, author); }
};

// For what the catalog cannot see for itself, such as an alarm.
struct RecordEvent {
  EventKind kind = EventKind::Alarm;
  std::string action;
  NodeId node;
  std::string text;
  std::string author;

  void fields(auto& visit) { visit(kind, action, node, text, author); }
};

// Fails with Conflict while another job moves the same queue's messages.
struct StartMove {
  MoveJob job;  // The catalog fills in its two ids and its times.

  void fields(auto& visit) { visit(job); }
};

struct CancelMove {
  JobId job;
  std::string author;

  void fields(auto& visit) { visit(job, author); }
};

// From the queue's master. On a cancelled job only the progress counts.
struct UpdateMove {
  JobId job;
  Epoch epoch;  // Conflict, unless it is the queue's present one.
  MoveProgress progress;
  MoveJob::State state = MoveJob::State::Running;
  std::string reason;

  void fields(auto& visit) { visit(job, epoch, progress, state, reason); }
};

// Makes the shards that sharded exchanges lack, as on a member that has just joined.
struct MakeShards {
  static constexpr FeatureLevel since = level_2;
};

// A purge is the work of the queue's master. This only enters it in the audit trail.
struct RecordPurge {
  static constexpr FeatureLevel since = level_2;

  std::string vhost;
  std::string queue;

  void fields(auto& visit) { visit(vhost, queue); }
};

// The same for a stream that has forgotten how far a named consumer got.
struct RecordForgetting {
  static constexpr FeatureLevel since = level_2;

  std::string vhost;
  std::string stream;
  std::string consumer;

  void fields(auto& visit) { visit(vhost, stream, consumer); }
};

// Ends one session of the console for good. See User::logouts.
struct LogOut {
  static constexpr FeatureLevel since = level_2;

  std::string user;
  WallTime expiry;

  void fields(auto& visit) { visit(user, expiry); }
};

// Each is a compare-and-set of its own. Placing a bridge where it is restarts it.
struct PlaceBridges {
  static constexpr FeatureLevel since = level_2;

  struct Change {
    BridgeKey bridge;
    Epoch if_epoch;  // Zero if it has no placement.
    NodeId node;     // Zero removes the placement.
    BootId boot;

    void fields(auto& visit) { visit(bridge, if_epoch, node, boot); }
  };
  std::vector<Change> changes;

  void fields(auto& visit) { visit(changes); }
};

// Replaces a queue's argument x-expires. An MQTT client may change how long its session lasts.
struct SetQueueExpiry {
  static constexpr FeatureLevel since = level_2;

  QueueId queue;
  Milliseconds expires{};

  void fields(auto& visit) { visit(queue, expires); }
};

struct Step;

// Applies all of its steps or none. It is first tried on a copy of the catalog.
struct Batch {
  std::vector<Step> steps;

  void fields(auto& visit) { visit(steps); }
};

// An import that is too large for one Batch is first stored in parts. From its commit on, the cluster applies those one
// by one, whatever becomes of the node that asked.
using ImportId = Tagged<struct ImportTag>;

struct StageImport {
  static constexpr FeatureLevel since = level_2;

  ImportId import;
  std::uint32_t position = 0;
  Batch part;

  void fields(auto& visit) { visit(import, position, part); }
};

// Commits or abandons a staged import. A commit fails, and drops the parts, if one is missing or if a client has
// meanwhile declared something in a way that conflicts.
struct DecideImport {
  static constexpr FeatureLevel since = level_2;

  ImportId import;
  std::uint32_t parts = 0;  // How many parts were staged. Zero abandons the import.

  void fields(auto& visit) { visit(import, parts); }
};

// Applies the next part of a committed import.
struct ContinueImport {
  static constexpr FeatureLevel since = level_2;
};

// Takes the next step of a change that is too large for one command.
struct ContinueChange {
  static constexpr FeatureLevel since = level_2;
};

// Removes some leftover bindings: see Bindings.
struct SweepBindings {
  static constexpr FeatureLevel since = level_2;

  struct End {
    std::string vhost;
    Resource type = Resource::Queue;
    std::string name;

    void fields(auto& visit) { visit(vhost, type, name); }
  };
  std::optional<End> of;  // Unless it is set, any will do.

  void fields(auto& visit) { visit.added(level_2, "of", of); }
};

using Command =
    std::variant<Seed, PutVhost, DeleteVhost, PutUser, DeleteUser, PutPermission, DeletePermission, PutTopicPermission,
                 DeleteTopicPermission, DeclareExchange, DeleteExchange, DeclareQueue, DeleteQueue, DeleteQueues,
                 DeleteOwnedQueues, Bind, Unbind, PutPolicy, DeletePolicy, SetParameter, SetGlobalParameter, SetLimit,
                 ChangePlacements, RecordEvent, Batch, StartMove, CancelMove, UpdateMove, MakeShards, StageImport,
                 DecideImport, ContinueImport, RecordPurge, LogOut, ContinueChange, PlaceBridges, SetQueueExpiry,
                 SweepBindings, RecordForgetting>;

// The commands that the cluster gives itself. Any other is submitted with a note of who asked.
template <class Kind>
concept OwnCommand =
    (std::same_as<Kind, Seed> || std::same_as<Kind, DeleteQueues> || std::same_as<Kind, DeleteOwnedQueues> ||
     std::same_as<Kind, ChangePlacements> || std::same_as<Kind, RecordEvent> || std::same_as<Kind, UpdateMove> ||
     std::same_as<Kind, MakeShards> || std::same_as<Kind, ContinueImport> || std::same_as<Kind, ContinueChange> ||
     std::same_as<Kind, PlaceBridges> || std::same_as<Kind, SweepBindings>);

struct Step {
  Command command;
  std::string label;  // Names the step at the start of its error message.

  void fields(auto& visit) { visit(command, label); }
};

// A node applies nothing else during one command, so a larger batch is cut into parts of this size.
inline constexpr std::size_t steps_per_part = 1000;

template <class... Kinds>
bool is_one_of(const Command& command) {
  return (std::holds_alternative<Kinds>(command) || ...);
}

// Deleting what is not there succeeds, with `existed` false.
struct Outcome {
  bool existed = false;                // Whether the object existed before the command.
  QueueId queue;                       // Of DeclareQueue.
  std::vector<std::uint8_t> accepted;  // Of ChangePlacements and DeleteQueues: 1 or 0 for each.
  JobId job;                           // Of StartMove.
  bool unfinished = false;             // The command has taken effect only once Catalog::next_step() has run out.

  void fields(auto& visit) {
    visit(existed, queue, accepted, job);
    visit.added(level_2, "unfinished", unfinished);
  }
};

}  // namespace warren::server
