// One connection between nodes: a handshake, then frames, each with a 32-bit length in front. It belongs to the
// executor of its stream.
#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <cstring>
#include <functional>
#include <optional>
#include <vector>

#include "base/bytes.hpp"
#include "base/executor.hpp"
#include "base/network.hpp"
#include "base/wire.hpp"
#include "cluster/peers/frame_pieces.hpp"
#include "cluster/peers/handshake.hpp"

namespace warren::cluster {

class PeerConnection;

// Each of these may destroy the connection.
class PeerConnectionOwner {
 public:
  virtual ~PeerConnectionOwner() = default;

  virtual void on_open(PeerConnection& connection) = 0;
  virtual void on_frame(PeerConnection& connection, Bytes frame) = 0;
  virtual void on_end(PeerConnection& connection) = 0;  // The last call.
};

class PeerConnection final : private StreamHandler {
 public:
  static constexpr std::size_t max_handshake_frame_bytes = 1024;
  static constexpr std::size_t max_frame_bytes = std::size_t{600} * 1024 * 1024;

  // Runs the handshake, and gives up on one that takes too long.
  PeerConnection(Executor& executor, StreamPtr stream, PeerConnectionOwner& owner, Credentials& credentials,
                 Handshake::Side side, std::optional<DataPurpose> data = {});

  // Takes over a stream that another connection has released.
  PeerConnection(Executor& executor, StreamPtr stream, PeerConnectionOwner& owner, Hello peer);

  // Only once open.
  void send(const auto& encode) {
    const std::size_t start = encode_frame(encode);
    send_whole(start);
  }

  // The same, but a payload of `piece_bytes` or more goes in pieces of that size, and frames of other lanes may
  // overtake it. So does a smaller one that goes to many queues. The peer must be at level 2.
  void send(Lane lane, std::size_t piece_bytes, PayloadTable& table, const std::function<void(wire::Writer&)>& encode);

  // Unless this has been called, a piece ends the connection. The owner then calls take_payloads() for each frame.
  void accept_pieces(PayloadTable& table) { pieces_.emplace(table, peer_.identity.boot); }
  std::vector<wire::Borrowed> take_payloads() {
    return pieces_ ? pieces_->take_payloads() : std::vector<wire::Borrowed>();
  }

  // Ends the connection because the peer sent something that cannot be read. No later frame is passed on, since it
  // might rely on that one. The peer dials again, and both ends then treat the gap like any other loss of a connection.
  void reject(std::string_view what, std::string_view cause);

  // Leaves all further bytes in the stream, so that a later task can release it.
  void hold() { holding_ = true; }
  StreamPtr release() { return std::move(stream_); }

  bool open() const { return !handshake_; }
  const Hello& peer() const { return peer_; }
  const std::optional<Refusal>& refusal() const { return refusal_; }
  void hurry() { stream_->hurry(); }
  std::size_t unsent_bytes() const { return stream_->unsent_bytes() + waiting_.bytes(); }

  // Counts one more tick and returns how many have passed since a byte arrived. A frozen or starved process misses
  // ticks and so does not count them, which keeps it from mistaking its own pause for a peer's silence.
  int count_silent_tick() { return ++silent_ticks_; }
  int silent_ticks() const { return silent_ticks_; }

 private:
  using Length = std::uint32_t;

  std::size_t on_bytes(std::string_view bytes) override;
  void on_drained() override;
  void on_closed(std::error_code cause) override;

  // Appends the frame to the outbox, after room for its length. Returns where that room is.
  std::size_t encode_frame(const auto& encode) {
    Buffer& out = stream_->outbox();
    const std::size_t start = out.size();
    out.extend(sizeof(Length));
    wire::Writer writer(out, peer_.identity.release.highest);
    encode(writer);
    return start;
  }
  void send_whole(std::size_t start);
  void send_in_pieces(std::size_t start, Lane lane, const std::vector<wire::Borrowed>& payloads, PayloadTable& table);
  bool is_worth_sending_apart(const std::vector<wire::Borrowed>& payloads);
  void send_piece();
  void fill_outbox();

  bool begin_frame_or_piece(std::string_view& bytes);
  std::optional<Bytes> take_frame(std::string_view& bytes);
  void continue_handshake(Handshake& handshake, std::string_view frame);
  void send_raw(std::string_view frame);
  void refuse(Refusal refusal);

  StreamPtr stream_;
  PeerConnectionOwner& owner_;
  std::optional<Handshake> handshake_;
  Timer deadline_;
  Timer refill_;
  Hello peer_;
  std::optional<Refusal> refusal_;
  std::optional<Bytes> frame_;  // Partly received.
  std::size_t filled_bytes_ = 0;
  std::optional<PieceReceiver> pieces_;
  PieceSender waiting_;
  std::size_t piece_bytes_ = 0;
  boost::unordered_flat_set<const char*> recent_payloads_;  // Since the outbox was last empty. Only a hint.
  std::size_t bytes_since_piece_ = 0;                       // Of the whole frames that have overtaken the waiting ones.
  int silent_ticks_ = 0;
  bool received_any_ = false;
  bool holding_ = false;
  std::shared_ptr<char> alive_ = std::make_shared<char>();
};

}  // namespace warren::cluster
