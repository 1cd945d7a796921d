// AMQP 0-9-1 frames, for either end of a connection.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/buffer.hpp"
#include "server/message/octets.hpp"

namespace warren::server::amqp {

inline constexpr std::string_view protocol_header{"AMQP\0\0\x09\x01", 8};
constexpr std::size_t frame_head_bytes = 7;
constexpr std::size_t frame_overhead_bytes = frame_head_bytes + 1;
constexpr std::uint32_t frame_min_bytes = 4096;
constexpr std::uint8_t frame_end = 0xce;
constexpr std::uint16_t basic_class = 60;

enum class FrameType : std::uint8_t { Method = 1, Header = 2, Body = 3, Heartbeat = 8 };

struct Frame {
  FrameType type = FrameType::Heartbeat;  // Not checked: it may be none of the four.
  std::uint16_t channel = 0;
  std::string_view payload;

  std::size_t size() const { return payload.size() + frame_overhead_bytes; }
};

enum class FrameStatus : std::uint8_t { Complete, Incomplete, TooLarge, BadEnd };

// Reads the frame at the front of `input` without copying it. One that is too large is known by its head alone.
inline FrameStatus parse_frame(std::string_view input, std::size_t payload_max_bytes, Frame& frame) {
  if (input.size() < frame_head_bytes) return FrameStatus::Incomplete;
  frame.type = static_cast<FrameType>(input[0]);
  frame.channel = load_number<std::uint16_t>(input.data() + 1);
  const std::size_t payload_bytes = load_number<std::uint32_t>(input.data() + 3);
  if (payload_bytes > payload_max_bytes) return FrameStatus::TooLarge;
  if (input.size() < payload_bytes + frame_overhead_bytes) return FrameStatus::Incomplete;
  frame.payload = {input.data() + frame_head_bytes, payload_bytes};
  const bool ends_well = static_cast<std::uint8_t>(input[frame_head_bytes + payload_bytes]) == frame_end;
  return ends_well ? FrameStatus::Complete : FrameStatus::BadEnd;
}

inline char* store_frame_head(char* to, FrameType type, std::uint16_t channel, std::size_t payload_bytes) {
  to = store_number(to, static_cast<std::uint8_t>(type));
  return store_number(store_number(to, channel), static_cast<std::uint32_t>(payload_bytes));
}

void put_frame(Buffer& out, const Frame& frame);

struct ContentHeader {
  std::uint16_t class_id = basic_class;
  std::uint64_t body_bytes = 0;
  std::string_view properties;

  static std::optional<ContentHeader> parse(std::string_view payload);
};

// The header frame and the body frames that follow a method with content.
void put_content(Buffer& out, std::uint16_t channel, std::string_view properties, std::string_view body,
                 std::uint32_t frame_max_bytes);

}  // namespace warren::server::amqp
