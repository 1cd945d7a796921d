// The commands in the Raft log, and their outcomes.
#include "server/catalog/apply/editor.hpp"
#include "server/catalog/commands.hpp"
#include "tests/unit/server_node/format_1_samples.hpp"

namespace warren::format_1 {
namespace {

using Words = std::vector<std::string>;

void add_command(Samples& samples, const std::string& name, const server::Command& command) {
  samples.add("catalog/" + name, command);
}

void add_account_commands(Samples& samples) {
  using namespace server;
  const auto add = std::bind_front(add_command, std::ref(samples));
  const Password password{.hash = "hash", .algorithm = "algorithm"};
  add("Seed", Seed{.user = "user", .password = password, .loopback_only = true, .cluster_name = "cluster"});
  add("PutVhost", PutVhost{.name = "name",
                           .description = "description",
                           .tags = Words{"tag"},
                           .tracing = false,
                           .default_queue_type = QueueType::Quorum,
                           .creator = "creator"});
  add("DeleteVhost", DeleteVhost{.name = "name"});
  add("PutUser", PutUser{.name = "name", .password = password, .tags = Words{"tag"}, .default_password = true});
  add("DeleteUser", DeleteUser{.name = "name"});
  add("PutPermission",
      PutPermission{.vhost = "vhost", .user = "user", .configure = "configure", .write = "write", .read = "read"});
  add("DeletePermission", DeletePermission{.vhost = "vhost", .user = "user"});
  add("PutTopicPermission",
      PutTopicPermission{.vhost = "vhost", .user = "user", .exchange = "exchange", .write = "write", .read = "read"});
  add("DeleteTopicPermission", DeleteTopicPermission{.vhost = "vhost", .user = "user", .exchange = "exchange"});
}

void add_topology_commands(Samples& samples) {
  using namespace server;
  const auto add = std::bind_front(add_command, std::ref(samples));
  const ConnectionRef connection{.node = NodeId(11), .boot = BootId(12), .connection = ConnectionId(13)};
  add("DeclareExchange",
      DeclareExchange{.vhost = "vhost", .name = "name", .type = "type", .durable = true, .arguments = field_table()});
  add("DeclareExchange.internal", DeclareExchange{.internal = true});
  add("DeleteExchange", DeleteExchange{.vhost = "vhost", .name = "name", .if_unused = true});
  add("DeclareQueue", DeclareQueue{.vhost = "vhost",
                                   .name = "name",
                                   .durable = true,
                                   .arguments = field_table(),
                                   .connection = connection,
                                   .node = NodeId(2)});
  add("DeclareQueue.exclusive", DeclareQueue{.exclusive = true});
  add("DeclareQueue.server_named", DeclareQueue{.server_named = true});
  const DeleteQueue deletion{.queue = QueueId(1), .if_version = cluster::PlacementVersion(2), .if_epoch = Epoch(3)};
  add("DeleteQueue", deletion);
  add("DeleteQueues", DeleteQueues{.queues = {deletion}, .reason = "reason"});
  add("DeleteOwnedQueues", DeleteOwnedQueues{.owner = connection});
  const Binding binding{.source = "source",
                        .destination_type = Resource::Exchange,
                        .destination = "destination",
                        .routing_key = "routing key",
                        .arguments = field_table()};
  add("Bind", Bind{.vhost = "vhost", .binding = binding, .connection = connection});
  add("Unbind", Unbind{.vhost = "vhost", .binding = binding, .connection = connection});
}

void add_setting_commands(Samples& samples) {
  using namespace server;
  const auto add = std::bind_front(add_command, std::ref(samples));
  add("PutPolicy", PutPolicy{.kind = PolicyKind::Regular,
                             .vhost = "vhost",
                             .name = "name",
                             .pattern = "pattern",
                             .apply_to = "apply to",
                             .priority = -2,
                             .definition = field_table(),
                             .author = "author",
                             .imported = true});
  add("DeletePolicy", DeletePolicy{.kind = PolicyKind::Operator, .vhost = "vhost", .name = "name", .author = "author"});
  add("SetParameter", SetParameter{.vhost = "vhost", .component = "component", .name = "name", .json = "json"});
  add("SetGlobalParameter", SetGlobalParameter{.name = "name", .json = "json"});
  add("SetLimit", SetLimit{.scope = LimitScope::User, .subject = "subject", .name = "name", .value = -2});
  add("Batch", Batch{.steps = {{.command = DeleteUser{.name = "name"}, .label = "label"}}});
}

void add_operating_commands(Samples& samples) {
  using namespace server;
  const auto add = std::bind_front(add_command, std::ref(samples));
  const cluster::Placement placement{
      .version = cluster::PlacementVersion(11),
      .epoch = Epoch(12),
      .master = NodeId(13),
      .master_boot = BootId(14),
      .mirrors = {NodeId(15)},
      .in_sync = {{.node = NodeId(16), .replica = ReplicaId(17), .boot = BootId(18), .lost = true}},
      .redelivered_through = message_id(19),
      .successor = NodeId(20),
      .sync_requested = true};
  const cluster::PlacementChange change{.queue = QueueId(1),
                                        .next = placement,
                                        .cause = cluster::PlacementCause::Promoted,
                                        .subject = NodeId(2),
                                        .reason = "reason"};
  add("ChangePlacements", ChangePlacements{.changes = {change}, .author = "author"});
  add("RecordEvent",
      RecordEvent{.kind = EventKind::Alarm, .action = "action", .node = NodeId(1), .text = "text", .author = "author"});

  const MoveProgress progress{.until = message_id(21),
                              .done_through = message_id(22),
                              .claimed_through = message_id(23),
                              .moved = 24,
                              .claimed = 25,
                              .total = 26};
  const MoveJob job{
      .id = JobId(4),
      .queue = QueueId(5),
      .vhost = "vhost",
      .queue_name = "queue",
      .target = MoveJob::Target::OriginalQueue,
      .target_name = "target",
      .routing_key = "new key",
      .filter = {.routing_key = "key", .header_name = "header", .header_value = "value", .death_reason = "death"},
      .limit = 6,
      .rate = 7,
      .state = MoveJob::State::Cancelled,
      .reason = "reason",
      .progress = progress,
      .author = "author",
      .started_at = wall_time(8),
      .updated_at = wall_time(9)};
  add("StartMove", StartMove{.job = job});
  add("CancelMove", CancelMove{.job = JobId(1), .author = "author"});
  add("UpdateMove",
      UpdateMove{
          .job = JobId(3), .epoch = Epoch(4), .progress = progress, .state = MoveJob::State::Done, .reason = "reason"});
}

void add_catalog_enums(Samples& samples) {
  using namespace server;
  {
    using enum cluster::PlacementCause;
    samples.add(
        "catalog/PlacementCause",
        std::vector{MirrorSynced, MirrorDropped, Fenced, ReplicaLost, ReplicaNamed, HandedOver, MasterStopped, Promoted,
                    PromotedWithLoss, MirrorsChanged, MoveRequested, SyncRequested, MoveCancelled, SyncEnded});
  }
  {
    using enum ErrorCode;
    samples.add("catalog/ErrorCode", std::vector{Invalid, NotFound, AccessRefused, Locked, PreconditionFailed,
                                                 NotAllowed, NotImplemented, Unavailable, Conflict, Io});
  }
  samples.add("catalog/EventKind", std::vector{EventKind::Promotion, EventKind::InSync, EventKind::Membership,
                                               EventKind::Alarm, EventKind::Policy, EventKind::Operation});
  using Target = MoveJob::Target;
  using State = MoveJob::State;
  samples.add("catalog/MoveJob.Target", std::vector{Target::Queue, Target::Exchange, Target::OriginalQueue});
  samples.add("catalog/MoveJob.State", std::vector{State::Running, State::Done, State::Failed, State::Cancelled});
  samples.add("catalog/QueueType", std::vector{QueueType::Classic, QueueType::Quorum});
  samples.add("catalog/Resource", std::vector{Resource::Queue, Resource::Exchange});
  samples.add("catalog/LimitScope", std::vector{LimitScope::Vhost, LimitScope::User});
}

}  // namespace

void add_catalog_samples(Samples& samples) {
  using namespace server;
  add_account_commands(samples);
  add_topology_commands(samples);
  add_setting_commands(samples);
  add_operating_commands(samples);
  add_catalog_enums(samples);
  samples.add("catalog/Origin", Proposer{.node = NodeId(1), .available = {NodeId(2)}, .seed = 3});
  samples.add("catalog/Outcome", Outcome{.existed = true, .queue = QueueId(2), .accepted = {1, 0}, .job = JobId(3)});
  samples.add("catalog/Error", Error{.code = ErrorCode::Locked, .message = "message"});
  samples.add("catalog/FieldValue",
              FieldArray{FieldValue{}, FieldValue::boolean(true), FieldValue::integer(-2), FieldValue{'d', 0.5},
                         FieldValue::array({FieldValue::text("text")}), FieldValue::table(field_table())});
}

}  // namespace warren::format_1
