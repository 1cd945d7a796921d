#include "server/amqp/codec/publish_run.hpp"

namespace warren::server::amqp {

std::optional<PublishRun> PublishRun::after(std::string_view first, std::size_t body_max_bytes) {
  std::string_view rest = first;
  const auto next = [&rest](Frame& frame, FrameType type) {
    if (parse_frame(rest, rest.size(), frame) != FrameStatus::Complete) return false;
    rest.remove_prefix(frame.size());
    return frame.type == type;
  };
  Frame method;
  Frame header;
  Frame body;
  if (!next(method, FrameType::Method) || !next(header, FrameType::Header) || !next(body, FrameType::Body)) return {};
  const auto content = ContentHeader::parse(header.payload);
  if (!content || !rest.empty() || method.channel != body.channel || header.channel != body.channel) return {};

  PublishRun run;
  run.properties_ = content->properties;
  run.opening_ = {first.data(), run.properties_.data() - sizeof(std::uint64_t)};
  run.middle_ = {run.properties_.data(), body.payload.data() - sizeof(std::uint32_t)};
  run.body_max_bytes_ = body_max_bytes;
  return run;
}

std::optional<std::string_view> PublishRun::take(std::string_view& input) const {
  const std::size_t middle_at = opening_.size() + sizeof(std::uint64_t);
  const std::size_t body_at = middle_at + middle_.size() + sizeof(std::uint32_t);
  if (input.size() <= body_at) return std::nullopt;
  const char* at = input.data();
  if (std::string_view(at, opening_.size()) != opening_ ||
      std::string_view(at + middle_at, middle_.size()) != middle_) {
    return std::nullopt;
  }

  const std::size_t size = load_number<std::uint32_t>(at + body_at - sizeof(std::uint32_t));
  const bool is_one_frame = size > 0 && size == load_number<std::uint64_t>(at + opening_.size());
  if (!is_one_frame || size > body_max_bytes_ || input.size() <= body_at + size) return std::nullopt;
  if (static_cast<std::uint8_t>(at[body_at + size]) != frame_end) return std::nullopt;
  input.remove_prefix(body_at + size + 1);
  return std::string_view(at + body_at, size);
}

}  // namespace warren::server::amqp
