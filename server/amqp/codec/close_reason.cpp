#include "server/amqp/codec/close_reason.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace warren::server::amqp {
namespace {

ReplyCode reply_code_for(ErrorCode code) {
  switch (code) {
    case ErrorCode::Invalid:
      return ReplyCode::CommandInvalid;
    case ErrorCode::NotFound:
      return ReplyCode::NotFound;
    case ErrorCode::AccessRefused:
      return ReplyCode::AccessRefused;
    case ErrorCode::Locked:
      return ReplyCode::ResourceLocked;
    case ErrorCode::PreconditionFailed:
    case ErrorCode::Conflict:
      return ReplyCode::PreconditionFailed;
    case ErrorCode::NotAllowed:
      return ReplyCode::NotAllowed;
    case ErrorCode::NotImplemented:
      return ReplyCode::NotImplemented;
    case ErrorCode::Unavailable:
      return ReplyCode::ConnectionForced;  // The code on which clients reconnect, perhaps to a better node.
    case ErrorCode::Io:
      break;
  }
  return ReplyCode::InternalError;
}

std::string_view name_of_reply(ReplyCode code) {
  switch (code) {
    case ReplyCode::NoRoute:
      return "NO_ROUTE";
    case ReplyCode::ConnectionForced:
      return "CONNECTION_FORCED";
    case ReplyCode::AccessRefused:
      return "ACCESS_REFUSED";
    case ReplyCode::NotFound:
      return "NOT_FOUND";
    case ReplyCode::ResourceLocked:
      return "RESOURCE_LOCKED";
    case ReplyCode::PreconditionFailed:
      return "PRECONDITION_FAILED";
    case ReplyCode::FrameError:
      return "FRAME_ERROR";
    case ReplyCode::CommandInvalid:
      return "COMMAND_INVALID";
    case ReplyCode::ChannelError:
      return "CHANNEL_ERROR";
    case ReplyCode::UnexpectedFrame:
      return "UNEXPECTED_FRAME";
    case ReplyCode::NotAllowed:
      return "NOT_ALLOWED";
    case ReplyCode::NotImplemented:
      return "NOT_IMPLEMENTED";
    case ReplyCode::InternalError:
      break;
  }
  return "INTERNAL_ERROR";
}

}  // namespace

ErrorCode error_code_of(ReplyCode code) {
  switch (code) {
    case ReplyCode::AccessRefused:
      return ErrorCode::AccessRefused;
    case ReplyCode::NotFound:
      return ErrorCode::NotFound;
    case ReplyCode::ResourceLocked:
      return ErrorCode::Locked;
    case ReplyCode::PreconditionFailed:
      return ErrorCode::PreconditionFailed;
    default:
      return ErrorCode::NotAllowed;
  }
}

CloseReason CloseReason::of(const Error& error, MethodId cause) {
  return {reply_code_for(error.code), error.message, cause};
}

bool CloseReason::spares_connection() const { return code >= ReplyCode::AccessRefused && code < ReplyCode::FrameError; }

std::string CloseReason::text() const {
  constexpr std::string_view ellipsis = "...";
  std::string whole = text::repair_utf8(fmt::format("{} - {}", name_of_reply(code), detail));
  if (whole.size() <= short_string_max_bytes) return whole;

  // Some clients throw on half a character, and so hide the error that they were sent.
  std::size_t end = short_string_max_bytes - ellipsis.size();
  while ((static_cast<unsigned char>(whole[end]) & 0xc0U) == 0x80) --end;
  return whole.replace(end, std::string::npos, ellipsis);
}

}  // namespace warren::server::amqp
