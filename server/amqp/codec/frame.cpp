#include "server/amqp/codec/frame.hpp"

namespace warren::server::amqp {
namespace {

constexpr std::size_t content_header_fixed_bytes = 12;

char* store_frame(char* to, const Frame& frame) {
  to = store_frame_head(to, frame.type, frame.channel, frame.payload.size());
  return store_number(store_bytes(to, frame.payload), frame_end);
}

}  // namespace

void put_frame(Buffer& out, const Frame& frame) { store_frame(out.extend(frame.size()), frame); }

std::optional<ContentHeader> ContentHeader::parse(std::string_view payload) {
  if (payload.size() < content_header_fixed_bytes) return std::nullopt;
  return ContentHeader{load_number<std::uint16_t>(payload.data()), load_number<std::uint64_t>(payload.data() + 4),
                       payload.substr(content_header_fixed_bytes)};
}

void put_content(Buffer& out, std::uint16_t channel, std::string_view properties, std::string_view body,
                 std::uint32_t frame_max_bytes) {
  const std::size_t step = frame_max_bytes - frame_overhead_bytes;
  const std::size_t body_frames = body.size() <= step ? (body.empty() ? 0 : 1) : (body.size() + step - 1) / step;
  const std::size_t header_bytes = content_header_fixed_bytes + properties.size();

  char* at = out.extend(header_bytes + body.size() + (1 + body_frames) * frame_overhead_bytes);
  at = store_frame_head(at, FrameType::Header, channel, header_bytes);
  at = store_number(store_number(at, basic_class), std::uint16_t{0});
  at = store_number(at, static_cast<std::uint64_t>(body.size()));
  at = store_number(store_bytes(at, properties), frame_end);
  for (std::size_t done = 0; done < body.size(); done += step) {
    at = store_frame(at, {FrameType::Body, channel, body.substr(done, step)});
  }
}

}  // namespace warren::server::amqp
