// What links and masters say to each other, and the payloads that queues store.
#include "server/queue/loop_message.hpp"
#include "server/queue/messages/markers.hpp"
#include "tests/unit/server_node/format_1_samples.hpp"

namespace warren::format_1 {
namespace {

server::Delivery delivery() {
  return {.id = message_id(31),
          .body_bytes = 32,
          .delivery_count = 33,
          .redelivered = true,
          .payload = Bytes::copy_of("payload")};
}

void add_requests(Samples& samples) {
  using namespace server;
  const auto add = [&](const std::string& name, const decltype(ToQueue::body)& body) {
    samples.add<LoopMessage::Body>("session/" + name,
                                   ToQueue{.origin = cluster::OriginId(11), .session = SessionId(12), .body = body});
  };
  const Credit credit{.messages = 21, .bytes = 22};
  const ConsumerState consumer{
      .id = ConsumerId(23), .options = {.credit = credit, .priority = -24, .exclusive = true}, .began = wall_time(25)};
  const Settles settles{.acknowledged = id_ranges(26), .requeued = id_ranges(27), .rejected = id_ranges(28)};
  add("OpenSession", OpenSession{.boot = BootId(1),
                                 .epoch = Epoch(2),
                                 .consumers = {consumer},
                                 .held = {{.id = message_id(3), .body_bytes = 4}},
                                 .settles = settles});
  add("Requests", Requests{.settles = settles,
                           .grants = {{.consumer = ConsumerId(2), .credit = credit}},
                           .answered_through = cluster::Sequence(3),
                           .rewound = true,
                           .publishes = {stored_message()},
                           .forwarded = {cluster::Sequence(4)},
                           .command = QueueCommand{.id = CommandId(5), .action = command::Get{}}});
  add("CloseSession", CloseSession{});
  samples.add("session/ConsumerOptions.on_demand", ConsumerOptions{.on_demand = true});

  const auto add_action = [&](const std::string& name, const decltype(QueueCommand::action)& action) {
    samples.add("session/" + name, QueueCommand{.id = CommandId(13), .action = action});
  };
  add_action("Consume", command::Consume{.consumer = consumer});
  add_action("Cancel", command::Cancel{.consumer = ConsumerId(1)});
  add_action("SetOnDemand", command::SetOnDemand{.consumer = ConsumerId(2), .on_demand = true});
  add_action("Count", command::Count{});
  add_action("Purge", command::Purge{});
  add_action("SecureSettles", command::SyncSettles{});
  add_action("PrepareDelete", command::PrepareDelete{.conditions = {.if_unused = true, .if_empty = false}});
  add_action("BrowseRequest", BrowseRequest{.after = message_id(1), .most = 2, .filter = {.routing_key = "key"}});
}

void add_updates(Samples& samples) {
  using namespace server;
  samples.add<LoopMessage::Body>("session/Update", ToLink{.origin = cluster::OriginId(1),
                                                          .session = SessionId(2),
                                                          .settles_mirrored = SettleCount(3),
                                                          .events = {event::Opened{}},
                                                          .deliveries = {delivery()}});
  const auto add = [&](const std::string& name, const SessionEvent& event) { samples.add("session/" + name, event); };
  add("Published.committed", event::Published{.through = cluster::Sequence(2), .outcome = PublishOutcome::Committed});
  add("Published.refused", event::Published{.through = cluster::Sequence(2), .outcome = PublishOutcome::Refused});
  add("Rewind", event::Rewind{});
  add("Delivered", event::Delivered{.consumer = ConsumerId(1), .count = 2});
  add("Answered", event::Answered{.command = CommandId(2),
                                  .error = Error{.code = ErrorCode::Locked, .message = "message"},
                                  .counts = {.ready = 4, .consumers = 5},
                                  .delivery = delivery(),
                                  .page = BrowsedPage{.messages = {delivery()}, .next = message_id(6)}});
  add("Cancelled", event::Cancelled{.consumer = ConsumerId(1)});
  add("Waiting", event::Waiting{.consumer = ConsumerId(1)});
  add("CreditReturned", event::CreditReturned{.consumer = ConsumerId(1), .messages = 2});
  add("Suspended", event::Suspended{});
  add("Ended", event::Ended{});
}

void add_payloads(Samples& samples) {
  using namespace server;
  samples.add<Marker>("payload/Marker.ids", std::vector<IdDigest>{{1, 2}});
  samples.add<Marker>(
      "payload/Marker.returns",
      std::vector<RequeueRecord>{{.id = message_id(1), .body_bytes = 2, .deliveries = 3, .ready_at = wall_time(4)}});
  Envelope envelope{.exchange = "exchange", .routing_key = "key", .properties = "properties", .body = "body"};
  samples.add("payload/Envelope", envelope.pack());
  envelope.expiration = 2ms;
  envelope.bcc_keys = "blind keys";
  samples.add("payload/Envelope.flagged", envelope.pack());
}

}  // namespace

void add_session_samples(Samples& samples) {
  using namespace server;
  add_requests(samples);
  add_updates(samples);
  add_payloads(samples);
  const ReplyAddress address{.node = NodeId(1), .loop = 2, .origin = cluster::OriginId(3), .client = ClientId(4)};
  samples.add<LoopMessage::Body>("session/DirectReply",
                                 DirectReply{.to = address, .payload = Bytes::copy_of("payload")});
  samples.add<LoopMessage::Body>("session/CallMessage",
                                 RpcMessage{.caller = BootId(1), .number = 2, .topic = "topic", .content = "content"});
}

}  // namespace warren::format_1
