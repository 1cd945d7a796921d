#include "cluster/peers/frame_pieces.hpp"

#include <algorithm>
#include <utility>

namespace warren::cluster {

void PieceSender::add(Lane lane, std::string_view encoded, std::span<const wire::Borrowed> payloads) {
  const Bytes fields = Bytes::copy_of(encoded);
  Frame frame{.number = ++frames_added_, .bytes = fields.size()};
  std::size_t offset = 0;
  for (const wire::Borrowed& payload : payloads) {
    frame.unsent.push_back(fields.share(fields.view().substr(offset, payload.offset - offset)));
    frame.unsent.push_back(payload.bytes);
    frame.bytes += payload.bytes.size();
    offset = payload.offset;
  }
  frame.unsent.push_back(fields.share(fields.view().substr(offset)));
  frame.unsent_bytes = frame.bytes;
  bytes_ += frame.bytes;
  lanes_[lane].push_back(std::move(frame));
}

void PieceSender::write_piece(Buffer& out, std::size_t most_bytes) {
  const auto lane = choose_lane(most_bytes);
  Frame& frame = lane->second.front();
  const std::size_t length = std::min(most_bytes, frame.unsent_bytes);
  wire::Writer{out}(PieceHeader{PieceHeader::flag | static_cast<std::uint32_t>(length), lane->first,
                                static_cast<std::uint32_t>(frame.bytes)});
  for (std::size_t left = length; left > 0;) {
    Bytes& part = frame.unsent.front();
    const std::string_view some = part.view().substr(0, left);
    out.append(some);
    left -= some.size();
    part = part.share(part.view().substr(some.size()));
    if (part.empty()) frame.unsent.pop_front();
  }

  if (!frame.begun()) ++unfinished_;
  frame.unsent_bytes -= length;
  bytes_ -= length;
  if (frame.unsent_bytes > 0) return;
  --unfinished_;
  lane->second.pop_front();
  if (lane->second.empty()) lanes_.erase(lane);
}

// The frame with the least left to send takes turns with the oldest. So a smaller one overtakes, none starves, and
// frames of one size finish one after another instead of all at the end.
PieceSender::Lanes::iterator PieceSender::choose_lane(std::size_t piece_bytes) {
  const bool by_age = std::exchange(oldest_is_next_, !oldest_is_next_);
  return std::ranges::min_element(lanes_, {}, [&](const auto& lane) {
    const Frame& frame = lane.second.front();
    const bool must_wait = unfinished_ >= most_unfinished_frames && !frame.begun() && frame.bytes > piece_bytes;
    return std::pair<bool, std::uint64_t>(must_wait, by_age ? frame.number : frame.unsent_bytes);
  });
}

bool PieceReceiver::begin_piece(const PieceHeader& header) {
  auto frame = unfinished_.find(header.lane);
  if (frame == unfinished_.end()) {
    if (unfinished_.size() >= most_unfinished_frames && header.length() < header.frame_bytes) return false;
    frame = unfinished_.emplace(header.lane, Frame{Bytes::uninitialised(header.frame_bytes)}).first;
  }
  const auto& [bytes, filled_bytes] = frame->second;
  if (bytes.size() != header.frame_bytes || header.length() == 0 || header.length() > bytes.size() - filled_bytes) {
    return false;
  }
  lane_ = header.lane;
  piece_left_bytes_ = header.length();
  return true;
}

std::optional<Bytes> PieceReceiver::take(std::string_view& bytes) {
  Frame& frame = unfinished_.at(lane_);
  const std::size_t count = bytes.copy(frame.bytes.writable() + frame.filled_bytes, piece_left_bytes_);
  bytes.remove_prefix(count);
  frame.filled_bytes += count;
  piece_left_bytes_ -= count;
  if (frame.filled_bytes < frame.bytes.size()) return std::nullopt;
  return std::move(unfinished_.extract(lane_).mapped().bytes);
}

}  // namespace warren::cluster
