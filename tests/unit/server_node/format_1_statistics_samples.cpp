// What nodes tell each other of themselves, their queues and their clients.
#include "server/session/client_counter.hpp"
#include "server/stats/stats_update.hpp"
#include "tests/unit/server_node/format_1_samples.hpp"

namespace warren::format_1 {
namespace {

server::QueueReport queue_report() {
  return {
      .queue = QueueId(31),
      .epoch = Epoch(32),
      .ready = 33,
      .unacknowledged = 34,
      .ready_bytes = 35,
      .unacknowledged_bytes = 36,
      .persistent = 37,
      .in_memory = 38,
      .memory_bytes = 39,
      .consumers = 40,
      .consumers_with_credit = 41,
      .oldest_enqueued_at = wall_time(42),
      .head_timestamp = 43,
      .active_at = wall_time(44),
      .counters = {.published = 45,
                   .delivered = 46,
                   .fetched = 47,
                   .acknowledged = 48,
                   .redelivered = 49,
                   .dead_lettered = 50,
                   .duplicates = 51},
      .mirrors = {
          {.node = NodeId(52), .connected = true, .lag_messages = 53, .catch_up_messages = 54, .sent_messages = 55}}};
}

server::StatsUpdate digest() {
  using namespace server;
  const Usage usage{.memory_bytes = 11,
                    .memory_limit_bytes = 12,
                    .disk_free_bytes = 13,
                    .disk_free_limit_bytes = 14,
                    .open_files = 15,
                    .open_files_limit = 16,
                    .memory_alarm = true,
                    .disk_alarm = false};
  const Traffic traffic{.counts = {{{.vhost = "vhost", .exchange = "exchange", .flow = Flow::IntoExchange}, 21}},
                        .clients = {{"vhost", {.connections = 22, .channels = 23, .consumers = 24}}}};
  return {.cursor = {.boot = BootId(2), .revision = 3},
          .status = {.version = "version",
                     .uptime = 4ms,
                     .event_loops = 5,
                     .listeners = {{.protocol = "protocol", .address = {.host = "host", .port = 6}}},
                     .usage = usage},
          .queues = {queue_report()},
          .traffic = traffic};
}

server::session::ChannelReport channel_report() {
  return {.number = 21,
          .confirm = true,
          .transactional = false,
          .prefetch = 22,
          .global_prefetch = 23,
          .unacknowledged = 24,
          .unconfirmed = 25,
          .uncommitted_messages = 26,
          .uncommitted_acks = 27,
          .counters = {.published = 31,
                       .confirmed = 32,
                       .returned = 33,
                       .dropped = 34,
                       .delivered = 35,
                       .delivered_no_ack = 36,
                       .fetched = 37,
                       .fetched_no_ack = 38,
                       .fetched_empty = 39,
                       .acknowledged = 40,
                       .redelivered = 41},
          .consumers = {{.tag = "tag",
                         .queue = QueueId(51),
                         .queue_name = "queue",
                         .ack_required = true,
                         .exclusive = false,
                         .prefetch = 52,
                         .arguments = field_table()}}};
}

server::session::ConnectionReport connection_report() {
  return {.id = ConnectionId(2),
          .name = "name",
          .state = "state",
          .user = "user",
          .vhost = "vhost",
          .mechanism = "mechanism",
          .local = {.host = "local", .port = 3},
          .remote = {.host = "remote", .port = 4},
          .tls = true,
          .connected_at = wall_time(5),
          .heartbeat_seconds = 6,
          .channel_max = 7,
          .frame_max_bytes = 8,
          .received_bytes = 9,
          .sent_bytes = 10,
          .unsent_bytes = 11,
          .reads = 12,
          .writes = 13,
          .client_properties = field_table(),
          .channels = {channel_report()}};
}

}  // namespace

void add_statistics_samples(Samples& samples) {
  samples.add("statistics/Digest", digest());
  samples.add("statistics/ConnectionReport", connection_report());
  {
    using enum server::Flow;
    samples.add("statistics/Flow",
                std::vector{Published, Confirmed, Returned, Dropped, Delivered, DeliveredNoAck, Fetched, FetchedNoAck,
                            FetchedEmpty, Acknowledged, Redelivered, ReceivedBytes, SentBytes, IntoExchange,
                            OutOfExchange, ConnectionsOpened, ConnectionsClosed, ChannelsOpened, ChannelsClosed});
  }
  using Kind = server::session::ClientCounter::Kind;
  samples.add("statistics/Census.Kind", std::vector{Kind::NodeConnections, Kind::VhostConnections,
                                                    Kind::UserConnections, Kind::UserChannels, Kind::ReplyConsumers});
}

}  // namespace warren::format_1
