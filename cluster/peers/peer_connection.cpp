#include "cluster/peers/peer_connection.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

#include <algorithm>

namespace warren::cluster {
namespace {

constexpr Duration handshake_limit = 3s;

// A rejected connection stays open this long, so that a peer that sends the same again cannot flood the log.
constexpr Duration rejection_delay = 500ms;

constexpr std::size_t least_shared_payload_bytes = 4096;
constexpr std::size_t most_recent_payloads = 1024;

// Whether what was read as a frame's length is the start of a TLS handshake or alert.
bool begins_tls_record(std::uint32_t length) {
  const std::uint32_t type_and_version = length & 0xffff;
  return type_and_version == 0x0316 || type_and_version == 0x0315;
}

}  // namespace

PeerConnection::PeerConnection(Executor& executor, StreamPtr stream, PeerConnectionOwner& owner,
                               Credentials& credentials, Handshake::Side side, std::optional<DataPurpose> data)
    : stream_(std::move(stream)), owner_(owner), deadline_(executor), refill_(executor) {
  const Handshake& handshake = handshake_.emplace(side, credentials, stream_->info(), data);
  deadline_.start(handshake_limit, [this] { on_closed(std::make_error_code(std::errc::timed_out)); });
  stream_->start(*this);
  if (side == Handshake::Side::Dialler) send_raw(handshake.own_hello());
}

PeerConnection::PeerConnection(Executor& executor, StreamPtr stream, PeerConnectionOwner& owner, Hello peer)
    : stream_(std::move(stream)), owner_(owner), deadline_(executor), refill_(executor), peer_(std::move(peer)) {
  stream_->start(*this);
}

std::size_t PeerConnection::on_bytes(std::string_view bytes) {
  silent_ticks_ = 0;
  received_any_ = true;
  const std::weak_ptr<char> alive = alive_;
  std::string_view rest = bytes;
  while (!alive.expired() && !holding_) {
    if (refusal_) return bytes.size();
    std::optional<Bytes> frame = take_frame(rest);
    if (!frame) break;
    if (handshake_) {
      continue_handshake(*handshake_, frame->view());
    } else {
      owner_.on_frame(*this, std::move(*frame));
    }
  }
  return bytes.size() - rest.size();
}

void PeerConnection::on_closed(std::error_code cause) {
  deadline_.cancel();
  if (!open() && !refusal_) {
    if (std::string_view(cause.category().name()) == "tls") {
      refusal_ = {Refusal::Cause::Tls, stream_->info().remote.host, cause.message()};
    } else if (!received_any_ && cause != std::errc::timed_out) {
      refusal_ = {Refusal::Cause::HungUp};
    }
  }
  owner_.on_end(*this);
}

// Returns false if the header is incomplete or unsound.
bool PeerConnection::begin_frame_or_piece(std::string_view& bytes) {
  Length length = 0;
  if (bytes.size() < sizeof length) return false;
  std::memcpy(&length, bytes.data(), sizeof length);
  if (!handshake_ && (length & PieceHeader::flag) != 0) {
    if (bytes.size() < PieceHeader::bytes) return false;
    const auto header = wire::decode<PieceHeader>(bytes.substr(0, PieceHeader::bytes));
    bytes.remove_prefix(PieceHeader::bytes);
    if (header && pieces_ && header->size_or_offset <= max_frame_bytes && pieces_->on(*header)) return true;
    reject("a piece of a payload", "it does not fit what came before");
    return false;
  }

  bytes.remove_prefix(sizeof length);
  if (length > (handshake_ ? max_handshake_frame_bytes : max_frame_bytes)) {
    const Refusal speaks_tls{Refusal::Cause::Tls, stream_->info().remote.host, "it speaks TLS, and this node does not"};
    refuse(handshake_ && begins_tls_record(length) ? speaks_tls : Refusal{});
    return false;
  }
  frame_ = Bytes::uninitialised(length);
  filled_bytes_ = 0;
  return true;
}

// A frame is copied out as it arrives, so that a large one is never held twice.
std::optional<Bytes> PeerConnection::take_frame(std::string_view& bytes) {
  while (!frame_) {
    if (pieces_ && pieces_->in_piece()) {
      pieces_->take(bytes);
      if (bytes.empty()) return std::nullopt;
    } else if (!begin_frame_or_piece(bytes)) {
      return std::nullopt;
    }
  }
  const std::size_t count = std::min(bytes.size(), frame_->size() - filled_bytes_);
  std::copy_n(bytes.data(), count, frame_->writable() + filled_bytes_);
  bytes.remove_prefix(count);
  filled_bytes_ += count;
  if (filled_bytes_ < frame_->size()) return std::nullopt;
  return std::exchange(frame_, std::nullopt);
}

void PeerConnection::continue_handshake(Handshake& handshake, std::string_view frame) {
  Handshake::Step step = handshake.receive(frame);
  if (step.reply) send_raw(*step.reply);
  if (step.refusal) return refuse(std::move(*step.refusal));
  if (!handshake.complete()) return;
  peer_ = handshake.peer();
  handshake_.reset();
  deadline_.cancel();
  owner_.on_open(*this);
}

void PeerConnection::send(Lane lane, std::size_t piece_bytes, PayloadTable& table,
                          const std::function<void(wire::Writer&)>& encode) {
  piece_bytes_ = piece_bytes;
  if (!recent_payloads_.empty() && (unsent_bytes() == 0 || recent_payloads_.size() > most_recent_payloads))
    recent_payloads_.clear();

  std::vector<wire::Borrowed> payloads;
  const std::size_t start = encode_frame([&](wire::Writer& writer) {
    writer.borrow(std::min(piece_bytes, least_shared_payload_bytes), payloads);
    encode(writer);
  });
  if (!payloads.empty() && !is_worth_sending_apart(payloads)) {
    payloads.clear();
    stream_->outbox().truncate(start);
    encode_frame(encode);
  }
  payloads.empty() && !waiting_.has_frames_in(lane) ? send_whole(start) : send_in_pieces(start, lane, payloads, table);
}

// Whether one of them is large, or the first has just gone in another frame.
bool PeerConnection::is_worth_sending_apart(const std::vector<wire::Borrowed>& payloads) {
  return std::ranges::any_of(payloads,
                             [this](const wire::Borrowed& payload) { return payload.bytes.size() >= piece_bytes_; }) ||
         !recent_payloads_.insert(payloads.front().bytes.data()).second;
}

void PeerConnection::send_whole(std::size_t start) {
  Buffer& out = stream_->outbox();
  const std::size_t size = out.size() - start - sizeof(Length);
  WARREN_CHECK(size <= max_frame_bytes, "what is sent to a peer fits a frame");
  const auto length = static_cast<Length>(size);
  std::memcpy(out.data() + start, &length, sizeof length);
  stream_->flush();

  // Small frames could keep the outbox from ever draining, so the waiting ones get as much of the link as they do.
  if (waiting_.empty()) return;
  bytes_since_piece_ += size;
  if (bytes_since_piece_ >= piece_bytes_) send_piece();
}

void PeerConnection::send_in_pieces(std::size_t start, Lane lane, const std::vector<wire::Borrowed>& payloads,
                                    PayloadTable& table) {
  Buffer& out = stream_->outbox();
  const std::string_view frame = out.view().substr(start + sizeof(Length));
  const auto fits = [](const wire::Borrowed& payload) { return payload.bytes.size() <= max_frame_bytes; };
  WARREN_CHECK(frame.size() <= max_frame_bytes && std::ranges::all_of(payloads, fits),
               "what is sent to a peer fits a frame");
  waiting_.add(lane, frame, payloads, table);
  out.truncate(start);
  fill_outbox();
}

void PeerConnection::send_piece() {
  bytes_since_piece_ = 0;
  waiting_.write_next(stream_->outbox(), piece_bytes_);
  stream_->flush();
}

// The outbox is kept short, since nothing can overtake what is in it.
void PeerConnection::fill_outbox() {
  while (!waiting_.empty() && stream_->unsent_bytes() < piece_bytes_) send_piece();
}

// The timer lets the loop read its input between pieces, even if the peer takes them as fast as they come.
void PeerConnection::on_drained() {
  if (!waiting_.empty() && !refill_.pending()) refill_.start({}, [this] { fill_outbox(); });
}

void PeerConnection::send_raw(std::string_view frame) {
  wire::Writer{stream_->outbox()}(frame);
  stream_->flush();
}

void PeerConnection::reject(std::string_view what, std::string_view cause) {
  if (refusal_) return;
  log::error("ending a connection from {}, which sent {} that cannot be read: {}", text::printable(peer_.identity.name),
             what, cause);
  refusal_.emplace();
  deadline_.start(rejection_delay, [this] { on_closed({}); });
}

void PeerConnection::refuse(Refusal refusal) {
  refusal_ = std::move(refusal);
  stream_->finish();
}

}  // namespace warren::cluster
