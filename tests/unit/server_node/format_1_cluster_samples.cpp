// What the peers, consensus, storage and mirroring send and store.
#include "cluster/consensus/messages.hpp"
#include "cluster/consensus/state_machine.hpp"
#include "cluster/peers/handshake.hpp"
#include "cluster/storage/files/inventory.hpp"
#include "cluster/storage/files/records.hpp"
#include "server/queue/loop_message.hpp"
#include "tests/unit/server_node/format_1_samples.hpp"

namespace warren::format_1 {
namespace {

cluster::Configuration configuration() {
  return {.time = wall_time(21),
          .servers = {{.id = NodeId(22), .name = "name", .address = {.host = "host", .port = 23}, .voter = true}}};
}

cluster::LogPosition log_position() { return {.term = cluster::Term(31), .index = 32}; }

void add_raft_samples(Samples& samples) {
  using namespace cluster;
  const auto add = [&](const std::string& name, const decltype(RaftMessage::body)& body) {
    samples.add<ConsensusMessage>("raft/" + name, RaftMessage{.term = Term(11), .body = body, .version = 12});
  };
  add("VoteRequest", VoteRequest{.last = log_position(), .pre_vote = true, .disrupt_leader = false});
  add("VoteReply", VoteReply{.granted = true, .pre_vote = false});
  add("AppendRequest", AppendRequest{.previous = log_position(),
                                     .commit = 1,
                                     .entries = {{.term = Term(2), .content = Barrier{}},
                                                 {.term = Term(3), .content = Bytes::copy_of("proposals")},
                                                 {.term = Term(4), .content = configuration()}}});
  add("AppendReply", AppendReply{.rejected = 1, .last_index = 2, .features = 3});
  add("RaftSnapshot",
      RaftSnapshot{.mark = {.position = log_position(), .configuration = configuration(), .configuration_index = 1},
                   .state = Bytes::copy_of("tables")});
  add("TimeoutNow", TimeoutNow{.last = log_position()});
  samples.add("raft/Tables", Tables{{Row{std::int64_t{-1}, std::string("text")}}, {}});
}

}  // namespace

void add_peer_samples(Samples& samples) {
  using namespace cluster;
  const Identity identity{.cluster = ClusterId(1),
                          .node = NodeId(2),
                          .boot = BootId(3),
                          .name = "name",
                          .address = {.host = "host", .port = 4}};
  samples.add("peers/Hello", Hello{.identity = identity, .nonce = "nonce"});
  samples.add("peers/Hello.data", Hello{.identity = identity, .data = DataPurpose{.loop = 5, .serial = 6}});
  samples.add("peers/DataPurpose.consensus", DataPurpose{.loop = DataPurpose::consensus, .serial = 1});
  samples.add("peers/Pulse.troubled", Heartbeat{.troubled = true, .reaches = {NodeId(1), NodeId(2)}});
  samples.add("peers/Pulse.stalled", Heartbeat{.stalled = true});
  samples.add("peers/Pulse.stopping", Heartbeat{.stopping = true});
}

void add_consensus_samples(Samples& samples) {
  using namespace cluster;
  add_raft_samples(samples);
  const auto add = [&](const std::string& name, const ConsensusMessage& message) {
    samples.add("consensus/" + name, AddressedMessage{.cluster = ClusterId(11), .message = message});
  };
  const auto propose = [&](const std::string& name, const Proposal::Body& body) {
    const Proposal proposal{.node = NodeId(12),
                            .boot = BootId(13),
                            .sequence = 14,
                            .oldest_wanted = 15,
                            .time = wall_time(16),
                            .body = body};
    add(name, Forward{.proposals = {proposal}});
  };
  propose("Command", Bytes::copy_of("command"));
  propose("AnnounceBoot",
          AnnounceBoot{.previous = BootId(1), .store = ReplicaId(2), .address = {.host = "host", .port = 3}});
  propose("SetDraining", SetDraining{.node = NodeId(2), .draining = true});
  propose("AskToLeave", AskToLeave{.node = NodeId(1)});
  add("Verdict", LeaseUpdate{.term = Term(2),
                             .stamp = TimePoint(3ns),
                             .wants_report = true,
                             .available = {{.node = NodeId(4), .boot = BootId(5)}},
                             .applied_everywhere = 6,
                             .lease_end = TimePoint(7ns),
                             .lease_needs = 8});
  add("ApplyReport", ApplyReport{.term = Term(1),
                                 .boot = BootId(2),
                                 .stamp = TimePoint(3ns),
                                 .update_stamp = TimePoint(4ns),
                                 .applied = 5,
                                 .awaited = 6});
  add("LeaderLost", LeaderLost{.last = log_position()});
  add("Knock", JoinRequest{.founders = {"first", "second"}});
  add("Welcome", JoinReply{.founding = configuration(),
                           .members = {{.name = "member", .address = {.host = "elsewhere", .port = 1}}},
                           .objection = "objection"});
  add("Dismissal", RemovalNotice{});
}

void add_storage_samples(Samples& samples) {
  using namespace cluster;
  samples.add<RecordBody>("storage/Message", stored_message());
  samples.add<RecordBody>("storage/Removal", Removal{.ids = id_ranges(1)});
  samples.add<RecordBody>("storage/Renewal", Renewal{.id = ReplicaId(1)});
  samples.add<RecordBody>("storage/Destruction", ReplicaDeleted{});
  samples.add<RecordBody>("storage/Seal", Seal{});
  samples.add<RecordBody>("storage/Label", Label{.secret = 1, .generation = 2, .previous_end = 3});
  const MessageStats stats{.totals = {.messages = 5, .persistent = 6, .body_bytes = 7},
                           .highest_sequences = {{OriginId(8), Sequence(9)}}};
  const Extent extent{.first = message_id(1), .end = message_id(2), .offset = 3, .bytes = 4, .stats = stats};
  samples.add<RecordBody>("storage/Summary", Summary{.extent = extent, .priorities = {{10, id_ranges(11)}}});
  samples.add("storage/Inventory", Inventory{.store_id = ReplicaId(1),
                                             .secret = 2,
                                             .journal_file_bytes = 3,
                                             .first_generation = 4,
                                             .applied = {.generation = 5, .offset = 6},
                                             .next_segment = 7,
                                             .segments = {{8, {.message_bytes = 9, .file_bytes = 10}}}});
}

void add_mirroring_samples(Samples& samples) {
  using namespace cluster;
  const auto add = [&](const std::string& name, const server::LoopMessage::Body& body) {
    samples.add("mirroring/" + name, body);
  };
  const StreamId stream{.epoch = Epoch(11), .number = 12};
  const Position position{.through = message_id(13), .round = SettleRound(14), .bytes = 15};
  const Changes changes{
      .removed = id_ranges(2), .appended = {stored_message()}, .barrier = true, .successor_note = "memo"};
  add("Greeting", ToMirror(OpenStream{.stream = stream, .version = PlacementVersion(1)}));
  add("Batch", ToMirror(Batch{.stream = stream, .position = position, .changes = changes}));
  add("Holding", ToMaster(HeldIds{.stream = stream, .replica = ReplicaId(1), .held = id_ranges(2)}));
  add("Echo", ToMaster(BatchAck{.stream = stream, .position = position}));
  add("StreamBroken", ToMaster(StreamBroken{.stream = stream}));
}

}  // namespace warren::format_1
