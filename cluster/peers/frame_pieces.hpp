// From level 2, a frame's large payloads cross a connection ahead of it, in pieces between which other frames may pass.
// A payload that several waiting frames have crosses once. Each frame belongs to a lane, which is its queue, and the
// frames of one lane keep their order.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.hpp"
#include "base/bytes.hpp"
#include "base/tagged.hpp"
#include "base/wire.hpp"
#include "cluster/peers/payload_table.hpp"

namespace warren::cluster {

using Lane = Tagged<struct LaneTag>;

// It stands where a frame has its length, from which the flag tells it apart.
struct PieceHeader {
  static constexpr std::uint32_t flag = 1U << 31;
  static constexpr std::size_t bytes = 17;

  enum class Kind : std::uint8_t {
    Piece,    // The payload's next bytes follow.
    Use,      // The next frame has the payload.
    LastUse,  // The same, and no later frame will unless it is sent again.
  };

  std::uint32_t flagged_length = flag;
  Kind kind = Kind::Piece;
  PayloadNumber payload;
  std::uint32_t size_or_offset = 0;  // For a piece the size of the whole payload, and else its offset in the frame.

  std::size_t length() const { return flagged_length & ~flag; }
  void fields(auto& visit) { visit(flagged_length, kind, payload, size_or_offset); }
};
constexpr auto last_values(PieceHeader::Kind /*any*/) { return std::array{PieceHeader::Kind::LastUse}; }

// The receiver keeps a buffer for each payload of which it has only some pieces.
inline constexpr std::size_t most_unfinished_payloads = 16;

// The frames that wait for their turn. It shares their payloads, so a body is not copied for each peer.
class PieceSender {
 public:
  void add(Lane lane, std::string_view frame, std::span<const wire::Borrowed> payloads, PayloadTable& table);

  // Appends one piece of up to `most_bytes`, or one frame whose payloads have all gone. There must be a frame.
  void write_next(Buffer& out, std::size_t most_bytes);

  bool empty() const { return lanes_.empty(); }
  bool has_frames_in(Lane lane) const { return lanes_.contains(lane); }
  std::size_t bytes() const { return bytes_; }

 private:
  struct Payload {
    std::shared_ptr<const OutgoingPayload> whole;
    std::string_view unsent;
    std::size_t uses = 0;

    bool begun() const { return unsent.size() < whole->bytes.size(); }
  };
  struct Use {
    Payload* payload = nullptr;
    std::uint32_t offset = 0;
  };
  struct Frame {
    std::uint64_t number = 0;
    Bytes bytes;
    std::vector<Use> uses;

    Payload* first_unsent() const;
    std::size_t unsent_payload_bytes() const;
  };
  using Lanes = std::map<Lane, std::deque<Frame>>;

  Lanes::iterator choose_lane(std::size_t piece_bytes);
  void write_piece(Buffer& out, Payload& payload, std::size_t most_bytes);
  void write_frame(Buffer& out, const Frame& frame);

  Lanes lanes_;  // None is empty.
  std::map<PayloadNumber, Payload> payloads_;
  std::size_t bytes_ = 0;
  std::size_t unfinished_ = 0;
  std::uint64_t frames_added_ = 0;
  bool oldest_is_next_ = false;
};

class PieceReceiver {
 public:
  PieceReceiver(PayloadTable& table, BootId sender) : table_(table), sender_(sender) {}

  // Returns false if no sound sender would have sent this header.
  bool on(const PieceHeader& header);

  bool in_piece() const { return piece_left_bytes_ > 0; }
  void take(std::string_view& bytes);  // As much of the piece as `bytes` has.

  // Those of the frame that has just arrived.
  std::vector<wire::Borrowed> take_payloads() { return std::exchange(used_, {}); }

 private:
  struct Payload {
    std::shared_ptr<IncomingPayload> whole;
    std::size_t received_bytes = 0;

    std::size_t missing_bytes() const { return whole->bytes().size() - received_bytes; }
  };

  bool begin_piece(const PieceHeader& header);

  PayloadTable& table_;
  BootId sender_;
  std::map<PayloadNumber, Payload> payloads_;
  std::size_t unfinished_ = 0;
  Payload* current_ = nullptr;
  std::size_t piece_left_bytes_ = 0;
  std::vector<wire::Borrowed> used_;
};

}  // namespace warren::cluster
