#include "cluster/peers/frame_pieces.hpp"

#include <algorithm>
#include <utility>

namespace warren::cluster {

PieceSender::Payload* PieceSender::Frame::first_unsent() const {
  const auto found = std::ranges::find_if(uses, [](const Use& use) { return !use.payload->unsent.empty(); });
  return found == uses.end() ? nullptr : found->payload;
}

std::size_t PieceSender::Frame::unsent_payload_bytes() const {
  std::size_t sum = 0;
  for (const Use& use : uses) sum += use.payload->unsent.size();
  return sum;
}

void PieceSender::add(Lane lane, std::string_view frame, std::span<const wire::Borrowed> payloads,
                      PayloadTable& table) {
  Frame& added = lanes_[lane].emplace_back(Frame{++frames_added_, Bytes::copy_of(frame)});
  bytes_ += frame.size();
  for (const auto& [offset, bytes] : payloads) {
    const auto whole = table.outgoing(bytes);
    Payload& payload = payloads_.try_emplace(whole->number, Payload{whole, whole->bytes.view()}).first->second;
    if (payload.uses++ == 0) bytes_ += bytes.size();
    added.uses.push_back({&payload, static_cast<std::uint32_t>(offset)});
  }
}

void PieceSender::write_next(Buffer& out, std::size_t most_bytes) {
  const auto lane = choose_lane(most_bytes);
  const Frame& frame = lane->second.front();
  if (Payload* payload = frame.first_unsent()) write_piece(out, *payload, most_bytes);
  if (frame.first_unsent()) return;
  write_frame(out, frame);
  lane->second.pop_front();
  if (lane->second.empty()) lanes_.erase(lane);
}

// The frame with the least left to send takes turns with the oldest. So a smaller one overtakes, none starves, and
// frames of one size finish one after another instead of all at the end.
PieceSender::Lanes::iterator PieceSender::choose_lane(std::size_t piece_bytes) {
  const bool by_age = std::exchange(oldest_is_next_, !oldest_is_next_);
  return std::ranges::min_element(lanes_, {}, [&](const auto& lane) {
    const Frame& frame = lane.second.front();
    const Payload* next = unfinished_ >= most_unfinished_payloads ? frame.first_unsent() : nullptr;
    const bool must_wait = next != nullptr && !next->begun() && next->unsent.size() > piece_bytes;
    return std::pair<bool, std::uint64_t>(must_wait, by_age ? frame.number : frame.unsent_payload_bytes());
  });
}

void PieceSender::write_piece(Buffer& out, Payload& payload, std::size_t most_bytes) {
  const std::string_view piece = payload.unsent.substr(0, most_bytes);
  wire::Writer{out}(PieceHeader{PieceHeader::flag | static_cast<std::uint32_t>(piece.size()), PieceHeader::Kind::Piece,
                                payload.whole->number, static_cast<std::uint32_t>(payload.whole->bytes.size())});
  out.append(piece);
  if (!payload.begun()) ++unfinished_;
  payload.unsent.remove_prefix(piece.size());
  if (payload.unsent.empty()) --unfinished_;
  bytes_ -= piece.size();
}

void PieceSender::write_frame(Buffer& out, const Frame& frame) {
  for (const auto& [payload, offset] : frame.uses) {
    const PayloadNumber number = payload->whole->number;
    const bool is_last = --payload->uses == 0;
    wire::Writer{out}(PieceHeader{.kind = is_last ? PieceHeader::Kind::LastUse : PieceHeader::Kind::Use,
                                  .payload = number,
                                  .size_or_offset = offset});
    if (is_last) payloads_.erase(number);
  }
  wire::Writer{out}(frame.bytes);
  bytes_ -= frame.bytes.size();
}

bool PieceReceiver::on(const PieceHeader& header) {
  if (header.kind == PieceHeader::Kind::Piece) return begin_piece(header);
  const auto found = payloads_.find(header.payload);
  if (header.length() > 0 || found == payloads_.end() || found->second.missing_bytes() > 0) return false;
  used_.push_back({header.size_or_offset, found->second.whole->bytes()});
  if (header.kind == PieceHeader::Kind::LastUse) payloads_.erase(found);
  return true;
}

bool PieceReceiver::begin_piece(const PieceHeader& header) {
  const std::size_t size = header.size_or_offset;
  auto found = payloads_.find(header.payload);
  if (found == payloads_.end()) {
    if (unfinished_ >= most_unfinished_payloads && header.length() < size) return false;
    found = payloads_.emplace(header.payload, Payload{table_.incoming(sender_, header.payload, size)}).first;
    ++unfinished_;
  }
  current_ = &found->second;
  if (current_->whole->bytes().size() != size || header.length() == 0 || header.length() > current_->missing_bytes()) {
    return false;
  }
  piece_left_bytes_ = header.length();
  return true;
}

void PieceReceiver::take(std::string_view& bytes) {
  const std::string_view part = bytes.substr(0, piece_left_bytes_);
  current_->whole->fill(current_->received_bytes, part);
  current_->received_bytes += part.size();
  piece_left_bytes_ -= part.size();
  bytes.remove_prefix(part.size());
  if (current_->missing_bytes() == 0) --unfinished_;
}

}  // namespace warren::cluster
