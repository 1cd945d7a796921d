// A channel's methods for publishing, confirms and transactions, and the content frames that follow a publish.
#include <fmt/core.h>

#include <algorithm>

#include "server/amqp/channel/channel.hpp"
#include "server/amqp/codec/publish_run.hpp"

namespace warren::server::amqp {

Result<> Channel::on(const BasicPublish& method) {
  if (method.immediate) return Error{ErrorCode::NotImplemented, "immediate=true"};
  session_channel_.publisher().set_destination(method.exchange, method.routing_key, method.mandatory);
  expected_ = FrameType::Header;
  return {};
}

void Channel::on_content(const Frame& frame) {
  if (frame.type == expected_) {
    return frame.type == FrameType::Header ? on_header(frame.payload) : on_body(frame.payload);
  }
  if (expected_ == FrameType::Method) {
    return connection_.abort({ReplyCode::UnexpectedFrame, "expected method frame, got non method frame instead"});
  }
  refuse_frame(ReplyCode::UnexpectedFrame,
               expected_ == FrameType::Header
                   ? "expected content header for class 60, got non content header frame instead"
                   : "expected content body, got non content body frame instead");
}

void Channel::on_header(std::string_view payload) {
  const auto header = ContentHeader::parse(payload);
  if (!header) return refuse_frame(ReplyCode::FrameError, "the content header is truncated");
  if (header->class_id != basic_class) {
    return refuse_frame(
        ReplyCode::UnexpectedFrame,
        fmt::format("expected content header for class 60, got one for class {} instead", header->class_id));
  }
  const auto properties = Properties::parse(header->properties);
  if (!properties) return refuse_frame(ReplyCode::FrameError, "the message's properties are malformed");
  if (properties->headers) {
    const Result<> sound = check_table(*properties->headers);
    if (!sound) return refuse_frame(ReplyCode::FrameError, "in the message's headers, " + sound.error().message);
  }
  const Result<> begun = session_channel_.publisher().begin(header->properties, *properties, header->body_bytes);
  if (!begun) return on_error(begun.error());
  expected_ = header->body_bytes > 0 ? FrameType::Body : FrameType::Method;
  if (expected_ == FrameType::Method) check(session_channel_.publish_received());
}

void Channel::on_body(std::string_view payload) {
  session::Publisher& publisher = session_channel_.publisher();
  if (payload.size() > publisher.missing_bytes()) {
    return refuse_frame(ReplyCode::UnexpectedFrame, "the body is longer than its content header said");
  }
  publisher.append(payload);
  if (publisher.missing_bytes() > 0) return;
  expected_ = FrameType::Method;
  check(session_channel_.publish_received());
}

void Channel::take_run(std::string_view first, std::string_view& input) {
  session::Publisher& publisher = session_channel_.publisher();
  if (phase_ != Phase::Open || expected_ != FrameType::Method || !publisher.can_start_run()) return;
  const auto run = PublishRun::after(
      first, std::min<std::size_t>(publisher.run_max_body_bytes(), connection_.output.frame_max_bytes()));
  std::string_view probe = input;
  if (run && run->take(probe)) publisher.publish_run(run->properties(), [&] { return run->take(input); });
}

void Channel::on_returned(const Envelope& message) {
  constexpr auto code = static_cast<std::uint16_t>(ReplyCode::NoRoute);
  connection_.output.send(number_, BasicReturn{code, "NO_ROUTE", message.exchange, message.routing_key}, message);
}

Result<> Channel::on(const ConfirmSelect& method) {
  WARREN_TRY(session_channel_.enable_confirms());
  send(ConfirmSelectOk{}, method.no_wait);
  return {};
}

void Channel::on_confirms(std::span<const session::Confirm> confirms) {
  for (const session::Confirm& confirm : confirms) {
    if (confirm.outcome == PublishOutcome::Committed) {
      send(BasicAck{confirm.tag, confirm.multiple});
    } else {
      send(BasicNack{confirm.tag, confirm.multiple});
    }
  }
}

Result<> Channel::on(const TxSelect&) {
  WARREN_TRY(session_channel_.enable_transactions());
  send(TxSelectOk{});
  return {};
}

Result<> Channel::on(const TxCommit&) { return session_channel_.commit(replying<TxCommitOk>()); }

Result<> Channel::on(const TxRollback&) {
  WARREN_TRY(session_channel_.roll_back());
  send(TxRollbackOk{});
  return {};
}

void Channel::close_if_transaction_is_large() {
  const Result<> fits = session_channel_.check_transaction_fits_memory();
  if (fits || phase_ != Phase::Open) return;
  method_ = BasicPublish::id;
  on_error(fits.error());
}

}  // namespace warren::server::amqp
