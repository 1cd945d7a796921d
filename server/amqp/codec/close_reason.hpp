// Why a channel or a connection is closed, as the client is told. Errors are mapped to reply codes here alone.
#pragma once

#include <cstdint>
#include <string>

#include "base/result.hpp"
#include "server/amqp/codec/method_codec.hpp"

namespace warren::server::amqp {

enum class ReplyCode : std::uint16_t {
  NoRoute = 312,
  ConnectionForced = 320,
  AccessRefused = 403,
  NotFound = 404,
  ResourceLocked = 405,
  PreconditionFailed = 406,
  FrameError = 501,
  CommandInvalid = 503,
  ChannelError = 504,
  UnexpectedFrame = 505,
  NotAllowed = 530,
  NotImplemented = 540,
  InternalError = 541,
};

// What a client makes of the code with which a channel was closed.
ErrorCode error_code_of(ReplyCode code);

struct CloseReason {
  ReplyCode code = ReplyCode::InternalError;
  std::string detail;
  MethodId cause = 0;

  static CloseReason of(const Error& error, MethodId cause);

  // Whether it costs only the channel on which it arose.
  bool spares_connection() const;

  // "NOT_FOUND - no queue 'orders' in vhost '/'", in valid UTF-8 that fits a short string.
  std::string text() const;
};

}  // namespace warren::server::amqp
