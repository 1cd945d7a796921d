// From level 2, a frame with a large payload crosses a connection in pieces, between which other frames may pass. Each
// frame belongs to a lane, which is its queue, and the frames of one lane keep their order.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string_view>

#include "base/buffer.hpp"
#include "base/bytes.hpp"
#include "base/tagged.hpp"
#include "base/wire.hpp"

namespace warren::cluster {

using Lane = Tagged<struct LaneTag>;

// It stands where a whole frame has its length, from which the flag tells it apart.
struct PieceHeader {
  static constexpr std::uint32_t flag = 1U << 31;
  static constexpr std::size_t bytes = 16;

  std::uint32_t flagged_length = 0;
  Lane lane;
  std::uint32_t frame_bytes = 0;

  std::size_t length() const { return flagged_length & ~flag; }
  void fields(auto& visit) { visit(flagged_length, lane, frame_bytes); }
};

// The receiver keeps a buffer for each frame of which it has only some pieces.
inline constexpr std::size_t most_unfinished_frames = 16;

// The frames that wait for their turn. It shares their payloads, so a body is not copied for each peer.
class PieceSender {
 public:
  void add(Lane lane, std::string_view encoded, std::span<const wire::Borrowed> payloads);

  // Appends one piece of up to `most_bytes`. There must be a frame.
  void write_piece(Buffer& out, std::size_t most_bytes);

  bool empty() const { return lanes_.empty(); }
  bool has_frames_in(Lane lane) const { return lanes_.contains(lane); }
  std::size_t bytes() const { return bytes_; }

 private:
  struct Frame {
    std::uint64_t number = 0;
    std::size_t bytes = 0;
    std::size_t unsent_bytes = 0;
    std::deque<Bytes> unsent;

    bool begun() const { return unsent_bytes < bytes; }
  };
  using Lanes = std::map<Lane, std::deque<Frame>>;

  Lanes::iterator choose_lane(std::size_t piece_bytes);

  Lanes lanes_;  // None is empty.
  std::size_t bytes_ = 0;
  std::size_t unfinished_ = 0;
  std::uint64_t frames_added_ = 0;
  bool oldest_is_next_ = false;
};

class PieceReceiver {
 public:
  // Returns false if no sound sender would have sent this header.
  bool begin_piece(const PieceHeader& header);
  bool in_piece() const { return piece_left_bytes_ > 0; }

  // Takes as much of the piece as `bytes` has. Returns the frame if that completes it.
  std::optional<Bytes> take(std::string_view& bytes);

 private:
  struct Frame {
    Bytes bytes;
    std::size_t filled_bytes = 0;
  };

  std::map<Lane, Frame> unfinished_;
  Lane lane_;
  std::size_t piece_left_bytes_ = 0;
};

}  // namespace warren::cluster
