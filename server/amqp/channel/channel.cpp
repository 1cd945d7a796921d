// A channel's opening and closing, and the way of a frame to its handler.
#include "server/amqp/channel/channel.hpp"

#include <fmt/core.h>

#include <type_traits>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"
#include "server/catalog/checks.hpp"
#include "server/catalog/metadata.hpp"

namespace warren::server::amqp {
namespace {

// Arguments are kept in decoded form, in which a value of one byte takes about fifty, so their number is bounded.
constexpr std::size_t argument_values_max = 1000;

std::size_t count_values(const FieldValue& value) {
  std::size_t count = 1;
  if (const FieldArray* items = value.as_array()) {
    for (const FieldValue& item : *items) count += count_values(item);
  } else if (const FieldTable* table = value.as_table()) {
    for (const Field& field : *table) count += count_values(field.value);
  }
  return count;
}

// Release 0.1 accepted names that are not UTF-8, and what it stored under one stays within reach.
bool names_something(const session::Session& session, std::string_view name) {
  const CatalogGuard catalog = session.context.metadata.read();
  return catalog->queue(session.vhost(), name) || catalog->exchange(session.vhost(), name);
}

struct ArgumentScan {
  const session::Session& session;
  bool names_usable = true;
  std::size_t table_values = 0;

  void operator()(const auto&... arguments) { (look_at(arguments), ...); }
  void look_at(const auto& /*number*/) {}
  void look_at(const std::string_view& name) {
    names_usable = names_usable && (text::is_utf8(name) || names_something(session, name));
  }
  void look_at(const FieldTable& table) {
    for (const Field& field : table) table_values += count_values(field.value);
  }
};

// As in RabbitMQ, a publish may carry any bytes in its short strings. So may the text of channel.close.
template <class Method>
ArgumentScan scan_arguments(const session::Session& session, Method& method) {
  ArgumentScan scan{session};
  if constexpr (!std::is_empty_v<Method> && !std::is_same_v<Method, BasicPublish> &&
                !std::is_same_v<Method, ChannelClose>) {
    method.fields(scan);
  }
  return scan;
}

}  // namespace

Channel::Channel(ConnectionContext& connection, std::uint16_t number)
    : connection_(connection), number_(number), session_channel_(connection.session(), *this, number) {
  check(session_channel_.admit(replying<ChannelOpenOk>()));
}

void Channel::on_frame(const Frame& frame) {
  session_channel_.touch();
  if (phase_ != Phase::Open) return on_frame_after_failure(frame);
  if (frame.type == FrameType::Method && expected_ == FrameType::Method) return on_method(frame.payload);
  on_content(frame);
}

template <class... Methods>
bool Channel::dispatch(std::string_view payload) {
  const auto handle = [this](auto method) {
    if (!method) {
      return this->refuse_frame(ReplyCode::FrameError,
                                fmt::format("cannot decode the method's arguments: they are malformed, or a table is "
                                            "nested more than {} deep",
                                            table_nesting_max));
    }
    const ArgumentScan scan = scan_arguments(connection_.session(), *method);
    if (!scan.names_usable) return connection_.abort({ReplyCode::FrameError, "Malformed UTF-8 in shortstr"});
    if (scan.table_values > argument_values_max) {
      return this->on_error(
          {ErrorCode::PreconditionFailed, fmt::format("the arguments hold {} values, and at most {} are allowed",
                                                      scan.table_values, argument_values_max)});
    }
    this->check(this->on(*method));
  };
  return ((method_ == Methods::id && (handle(parse_method<Methods>(payload)), true)) || ...);
}

bool Channel::is_request(const Frame& frame) {
  if (frame.type != FrameType::Method) return false;
  const MethodId method = method_of(frame.payload);
  return method != BasicPublish::id && method != BasicAck::id && method != BasicNack::id && method != BasicReject::id;
}

void Channel::on_method(std::string_view payload) {
  method_ = method_of(payload);
  if (dispatch<BasicPublish, BasicAck, BasicNack, BasicReject>(payload)) return;

  // A request must find the queue as the acknowledgements before it have left it, and its answer must follow the
  // confirms that are due. It cannot be kept waiting for that, or the end of the socket would discard what follows it.
  if (method_ != ChannelClose::id) session_channel_.subscriber().finish_settling();
  session_channel_.subscriber().grant_credit();
  session_channel_.publisher().send_confirms();
  const bool known =
      dispatch<BasicGet, BasicQos, BasicConsume, BasicCancel, BasicRecover, BasicRecoverAsync>(payload) ||
      dispatch<TxCommit, TxRollback, TxSelect, ConfirmSelect>(payload) ||
      dispatch<QueueDeclare, QueueBind, QueueUnbind, QueuePurge, QueueDelete>(payload) ||
      dispatch<ExchangeDeclare, ExchangeDelete, ExchangeBind, ExchangeUnbind>(payload) ||
      dispatch<ChannelOpen, ChannelFlow, ChannelClose, AccessRequest>(payload);
  if (!known && method_ != ChannelCloseOk::id) refuse_frame(ReplyCode::CommandInvalid, "unimplemented method");
}

void Channel::on_frame_after_failure(const Frame& frame) {
  const MethodId method = frame.type == FrameType::Method ? method_of(frame.payload) : 0;
  if (method == ChannelClose::id) send(ChannelCloseOk{});
  if (method == ChannelClose::id || method == ChannelCloseOk::id) release();
}

Result<> Channel::on(const ChannelOpen&) {
  refuse_frame(ReplyCode::ChannelError, "second 'channel.open' seen");
  return {};
}

Result<> Channel::on(const ChannelFlow& method) {
  if (!method.active) return Error{ErrorCode::NotImplemented, "active=false"};
  send(ChannelFlowOk{true});
  return {};
}

Result<> Channel::on(const AccessRequest&) {
  send(AccessRequestOk{1});
  return {};
}

Result<> Channel::on(const ChannelClose&) {
  answers_close_ = true;
  wind_down();
  return {};
}

void Channel::wind_down() {
  if (phase_ == Phase::Failed) release();
  if (phase_ != Phase::Open) return;
  phase_ = Phase::WindingDown;
  session_channel_.close([this] {
    if (answers_close_) send(ChannelCloseOk{});
    phase_ = Phase::Closed;
    session_channel_.touch();
  });
}

void Channel::release() {
  session_channel_.release();
  phase_ = Phase::Closed;
}

void Channel::on_error(const Error& error) {
  const CloseReason reason = CloseReason::of(error, method_);
  if (!reason.spares_connection()) return connection_.abort(reason);

  const std::string words = reason.text();
  const auto level = reason.code == ReplyCode::NotFound ? log::Level::Debug : log::Level::Info;
  if (log::enabled(level)) {
    const Principal& user = connection_.session().principal();
    log::write(level, text::printable(
                          fmt::format("closed a channel of user '{}'{}: {}", user.name, user.client.text(), words)));
  }
  session_channel_.publisher().send_all_answers();
  session_channel_.detach();
  phase_ = Phase::Failed;
  send(ChannelClose{static_cast<std::uint16_t>(reason.code), words, reason.cause});
  session_channel_.touch();
}

// Unavailable would close the connection, and one queue's trouble should cost only the channel.
Error Channel::explain_unavailable(const Queue& queue, const Error& error) const {
  return {ErrorCode::NotFound, fmt::format("failed to perform operation on {}: {}",
                                           describe(Resource::Queue, queue.vhost, queue.name), error.message)};
}

void Channel::refuse_frame(ReplyCode code, std::string detail) {
  connection_.abort({code, std::move(detail), method_});
}

}  // namespace warren::server::amqp
