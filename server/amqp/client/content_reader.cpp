#include "server/amqp/client/content_reader.hpp"

#include <fmt/core.h>

namespace warren::server::amqp {

void ContentReader::begin(std::string_view exchange, std::string_view routing_key) {
  exchange_ = exchange;
  routing_key_ = routing_key;
  awaited_ = Awaited::Header;
}

Result<std::optional<Envelope>> ContentReader::take(const Frame& frame) {
  const auto incomplete = std::optional<Envelope>();
  if (frame.type == FrameType::Body && awaited_ == Awaited::UnwantedBody) return incomplete;
  if (frame.type == FrameType::Body && awaited_ == Awaited::Body &&
      parts_.size() + frame.payload.size() <= body_bytes_) {
    if (frame.payload.size() == body_bytes_) return complete(frame.payload);
    parts_.append(frame.payload);
    return parts_.size() == body_bytes_ ? complete(parts_.view()) : incomplete;
  }

  const bool is_due = frame.type == FrameType::Header && awaited_ == Awaited::Header;
  const auto header = is_due ? ContentHeader::parse(frame.payload) : std::nullopt;
  if (!header) return Error{ErrorCode::Invalid, "sent a malformed message"};
  if (header->body_bytes > body_max_bytes_) {
    awaited_ = Awaited::UnwantedBody;
    return Error{ErrorCode::PreconditionFailed,
                 fmt::format("it has {} bytes, and the limit is {}", header->body_bytes, body_max_bytes_)};
  }
  properties_ = header->properties;
  body_bytes_ = header->body_bytes;
  awaited_ = Awaited::Body;
  return body_bytes_ == 0 ? complete({}) : incomplete;
}

std::optional<Envelope> ContentReader::complete(std::string_view body) {
  awaited_ = Awaited::Method;
  return Envelope{exchange_, routing_key_, properties_, body};
}

void ContentReader::release() {
  if (!parts_.empty()) parts_ = Buffer();
}

}  // namespace warren::server::amqp
