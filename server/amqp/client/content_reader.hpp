// Puts a message together from the header frame and the body frames that follow a method with content.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/buffer.hpp"
#include "base/result.hpp"
#include "server/amqp/codec/frame.hpp"
#include "server/message/envelope.hpp"

namespace warren::server::amqp {

class ContentReader {
 public:
  explicit ContentReader(std::uint64_t body_max_bytes) : body_max_bytes_(body_max_bytes) {}

  void begin(std::string_view exchange, std::string_view routing_key);

  // Gives the message with its last frame. It is a view of that frame and of this reader, until release(). A body
  // over the limit gives PreconditionFailed, and is passed over.
  Result<std::optional<Envelope>> take(const Frame& frame);
  void release();

 private:
  enum class Awaited : std::uint8_t { Method, Header, Body, UnwantedBody };

  std::optional<Envelope> complete(std::string_view body);

  std::uint64_t body_max_bytes_;
  Awaited awaited_ = Awaited::Method;
  std::string exchange_;
  std::string routing_key_;
  std::string properties_;
  std::uint64_t body_bytes_ = 0;
  Buffer parts_;  // Of a body that takes several frames.
};

}  // namespace warren::server::amqp
