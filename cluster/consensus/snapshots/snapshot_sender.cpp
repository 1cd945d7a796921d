#include "cluster/consensus/snapshots/snapshot_sender.hpp"

#include <limits>

#include "base/log.hpp"
#include "base/sizes.hpp"
#include "base/wire.hpp"
#include "cluster/peers/peer_connection.hpp"

namespace warren::cluster {
namespace {

// How long a member has to install a snapshot and catch up. It bounds how far the log can grow on that account.
constexpr Duration catch_up_limit = 60s;

RaftSnapshot& snapshot_in(ConsensusMessage& message) {
  auto* replacement = std::get_if<Replacement>(&message);
  return replacement ? replacement->snapshot : std::get<RaftSnapshot>(std::get<RaftMessage>(message).body);
}

Result<Bytes> encode_with_state(AddressedMessage addressed, const RaftTables::SnapshotMaker& make, FeatureLevel level) {
  auto state = make();
  WARREN_TRY(state);
  snapshot_in(addressed.message).state = *std::move(state);
  Buffer encoded;
  wire::Writer{encoded, level}(addressed);
  return Bytes::copy_of(encoded.view());
}

}  // namespace

bool SnapshotSender::may_begin(NodeId to, const ConsensusContext& context) const {
  const PeerState* peer = context.peers.reached(to);
  if (!peer || peer->heartbeat.stalled) return false;
  const auto found = transfers_.find(to);
  if (found == transfers_.end()) return true;
  // An installation that takes long shows as a stall, but only after a while.
  const Transfer& transfer = found->second;
  return transfer.stage == Transfer::Stage::Sent && context.now - transfer.progressed_at > 2 * context.timings.silence;
}

void SnapshotSender::begin(NodeId to, AddressedMessage message, RaftTables::SnapshotMaker make,
                           const ConsensusContext& context) {
  const std::uint64_t id = context.self.boot.value() + ++begun_;
  transfers_[to] = {.id = id, .index = snapshot_in(message.message).mark.position.index};
  const FeatureLevel level = context.configuration.level();
  auto made = lifetime_.guard(std::bind_front(&SnapshotSender::on_made, this, to, id, level >= feature::pieces));
  parts_.maker.post([&home = parts_.home, message = std::move(message), make = std::move(make), level, made] {
    home.post([tell = made, encoded = encode_with_state(message, make, level)]() mutable { tell(std::move(encoded)); });
  });
}

void SnapshotSender::on_made(NodeId to, std::uint64_t id, bool in_pieces, Result<Bytes> message) {
  parts_.on_made(message ? Result<>() : message.error());
  const auto found = transfers_.find(to);
  if (!message || found == transfers_.end() || found->second.id != id) return;
  Transfer& transfer = found->second;
  if (in_pieces && message->size() > parts_.config.snapshot_piece_bytes) {
    transfer.stage = Transfer::Stage::Sending;
    transfer.message = *std::move(message);
    return send_piece(to, transfer, 0);
  }
  if (message->size() > PeerConnection::max_frame_bytes - proposal_batch_bytes) {
    log::error("the catalog is too large to send to another member: {}", text::human_size(message->size()));
  } else {
    parts_.send_encoded(to, *std::move(message));
  }
  note_sent(transfer);
}

void SnapshotSender::on_request(NodeId from, const PieceRequest& request) {
  const auto found = transfers_.find(from);
  if (found == transfers_.end() || found->second.id != request.transfer) return;
  if (request.offset < found->second.message.size()) send_piece(from, found->second, request.offset);
}

void SnapshotSender::send_piece(NodeId to, Transfer& transfer, std::size_t offset) {
  const std::string_view piece = transfer.message.view().substr(offset, parts_.config.snapshot_piece_bytes);
  const bool last = offset + piece.size() == transfer.message.size();
  parts_.send(to, SnapshotPiece{transfer.id, offset, transfer.message.share(piece), last});
  transfer.progressed_at = parts_.home.now();
  if (last) note_sent(transfer);
}

void SnapshotSender::note_sent(Transfer& transfer) const {
  transfer = {
      .id = transfer.id, .index = transfer.index, .stage = Transfer::Stage::Sent, .progressed_at = parts_.home.now()};
}

void SnapshotSender::review(const RaftCore& raft, const ConsensusContext& context) {
  std::erase_if(transfers_, [&](const auto& entry) {
    const auto& [node, transfer] = entry;
    if (!raft.leading() || !context.reaches(node)) return true;
    const Duration waited = context.now - transfer.progressed_at;
    if (transfer.stage == Transfer::Stage::Making) return false;
    if (transfer.stage == Transfer::Stage::Sending) return waited > 2 * context.timings.silence;
    const LogIndex match = raft.match_index(node);
    const bool caught_up = match >= transfer.index && match + parts_.config.log_entries_kept / 2 >= context.applied;
    return caught_up || waited > catch_up_limit;
  });
}

LogIndex SnapshotSender::commit_limit(NodeId to) const {
  const auto found = transfers_.find(to);
  const bool on_its_way = found != transfers_.end() && found->second.stage != Transfer::Stage::Sent;
  return on_its_way ? found->second.index : std::numeric_limits<LogIndex>::max();
}

}  // namespace warren::cluster
