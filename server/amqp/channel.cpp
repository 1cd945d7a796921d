// A channel's opening and closing, and the way of a frame to its handler.
#include "server/amqp/channel.hpp"

#include <fmt/core.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "server/catalog/metadata.hpp"

namespace warren::server::amqp {
namespace {

// A queue without a master must not keep a client from leaving. What the channel sent it goes on regardless.
constexpr Duration winding_down_max = 5s;

std::optional<std::uint64_t> channel_limit_of(const Session& session) {
  const CatalogGuard catalog = session.loop.metadata.read();
  const User* user = catalog->user(session.user);
  return user ? limit_of(user->limits, "max-channels") : std::nullopt;
}

// Arguments are kept decoded, where a value of one byte takes some fifty.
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

struct ArgumentSurvey {
  bool all_text = true;
  std::size_t table_values = 0;

  void operator()(const auto&... arguments) { (look_at(arguments), ...); }
  void look_at(const auto& /*number*/) {}
  void look_at(const std::string_view& name) { all_text = all_text && text::is_utf8(name); }
  void look_at(const FieldTable& table) {
    for (const Field& field : table) table_values += count_values(field.value);
  }
};

// As in RabbitMQ, a publish may carry any bytes in its short strings. So may a goodbye.
template <class Method>
ArgumentSurvey survey_of(Method& method) {
  ArgumentSurvey survey;
  if constexpr (!std::is_empty_v<Method> && !std::is_same_v<Method, BasicPublish> &&
                !std::is_same_v<Method, ChannelClose>) {
    method.fields(survey);
  }
  return survey;
}

}  // namespace

std::string without_line_breaks(std::string_view name) {
  std::string kept(name);
  std::erase_if(kept, [](char letter) { return letter == '\r' || letter == '\n'; });
  return kept;
}

Channel::Channel(Session& session, std::uint16_t number)
    : session_(session),
      gateway_(session.loop.gateway),
      number_(number),
      client_(gateway_.attach(*this)),
      router_(session),
      consumers_(gateway_, session.loop.settings.unacknowledged_max),
      declare_timer_(session.loop.executor),
      timer_(session.loop.executor) {
  ++session.loop.churn.channels_opened;
  open();
}

Channel::~Channel() {
  release();
  session_.tally->counters += counters_;
  ++session_.loop.churn.channels_closed;
}

void Channel::open() {
  Loop& loop = session_.loop;
  const Census::Entry& entry =
      census_entry_.emplace(loop.census, Census::Subject{Census::Kind::UserChannels, session_.user});
  const auto limit = channel_limit_of(session_);
  if (!limit) return check(reply(ChannelOpenOk{}));

  const auto admit = [this, limit = *limit](const Result<std::uint64_t>& count) -> Result<> {
    if (*count <= limit) return reply(ChannelOpenOk{});
    return Error{
        ErrorCode::NotAllowed,
        fmt::format("number of channels opened for user '{}' has reached the maximum allowed user limit of ({})",
                    session_.user, limit)};
  };
  loop.census.count_everywhere(entry.subject(), loop.executor, await<std::uint64_t>(admit));
}

void Channel::on_frame(const Frame& frame) {
  wake();
  if (phase_ != Phase::Open) return on_frame_after_failure(frame);
  if (frame.type == FrameType::Method && incoming_.expected == FrameType::Method) return on_method(frame.payload);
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
    const ArgumentSurvey survey = survey_of(*method);
    if (!survey.all_text) return session_.abort({ReplyCode::FrameError, "Malformed UTF-8 in shortstr"});
    if (survey.table_values > argument_values_max) {
      return this->fail(
          {ErrorCode::PreconditionFailed, fmt::format("the arguments hold {} values, and at most {} are allowed",
                                                      survey.table_values, argument_values_max)});
    }
    this->check(this->on(*method));
  };
  return ((method_ == Methods::id && (handle(parse_method<Methods>(payload)), true)) || ...);
}

void Channel::on_method(std::string_view payload) {
  method_ = method_of(payload);
  if (dispatch<BasicPublish, BasicAck, BasicNack, BasicReject>(payload)) return;

  // A request must find the queue as the acknowledgements before it have left it.
  grant_credit();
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
  if (method == ChannelClose::id) check(reply(ChannelCloseOk{}));
  if (method == ChannelClose::id || method == ChannelCloseOk::id) release();
}

Result<> Channel::on(const ChannelOpen&) {
  refuse_frame(ReplyCode::ChannelError, "second 'channel.open' seen");
  return {};
}

Result<> Channel::on(const ChannelFlow& method) {
  if (!method.active) return Error{ErrorCode::NotImplemented, "active=false"};
  return reply(ChannelFlowOk{true});
}

Result<> Channel::on(const AccessRequest&) { return reply(AccessRequestOk{1}); }

Result<> Channel::on(const ChannelClose&) {
  answers_close_ = true;
  wind_down();
  return {};
}

void Channel::end_batch() {
  woken_ = false;
  if (!client_) return;
  send_confirms();
  if (phase_ == Phase::WindingDown) {
    if (awaited_ == 0 && publishes_.unanswered() == 0) finish_winding_down();
    return;
  }
  if (transaction_ && transaction_->committing && publishes_.unanswered() == 0) check(commit_settles());
  grant_credit();
}

// The answer waits for the queues, so that what the client does next, on any node, finds its consumers gone and its
// messages there.
void Channel::wind_down() {
  if (phase_ == Phase::Failed) release();
  if (phase_ != Phase::Open) return;
  phase_ = Phase::WindingDown;
  const auto ignore = [](const Result<>&) { return Result<>(); };
  for (const auto& [id, consumer] : consumers_.all()) gateway_.cancel(id, await<void>(ignore));
  while (consumer_count() > 0) forget_consumer(consumers_.all().begin()->first);
  for (const QueueId queue : requeue_all()) gateway_.secure_settles(client_, queue, await<void>(ignore));
  timer_.start(winding_down_max, [this] { finish_winding_down(); });
  wake();
}

void Channel::finish_winding_down() {
  check(reply(ChannelCloseOk{}, !answers_close_));
  release();
  wake();
}

void Channel::release() {
  let_go();
  census_entry_.reset();
  phase_ = Phase::Closed;
}

void Channel::let_go() {
  if (!client_) return;
  // Consumers go first, or they would be sent what is requeued.
  for (const auto& [id, consumer] : consumers_.all()) gateway_.cancel(id, [](const Result<>&) {});
  while (consumer_count() > 0) forget_consumer(consumers_.all().begin()->first);
  requeue_all();
  gateway_.detach(std::exchange(client_, {}));
  charge_unanswered(0);
  if (incoming_.expected == FrameType::Body) session_.incomplete_bytes -= incoming_.publication.body_bytes;
  incoming_ = {};
  reply_consumer_.reset();
  timer_.cancel();
}

void Channel::fail(const Error& error) {
  const Fault fault = Fault::of(error, method_);
  if (!fault.spares_connection()) return session_.abort(fault);

  const std::string reason = fault.text();
  const auto level = fault.code == ReplyCode::NotFound ? log::Level::Debug : log::Level::Info;
  if (log::enabled(level)) {
    log::write(level, text::printable(fmt::format("closed a channel of user '{}': {}", session_.user, reason)));
  }
  send_confirms();
  let_go();
  phase_ = Phase::Failed;
  session_.output.send(number_, ChannelClose{static_cast<std::uint16_t>(fault.code), reason, fault.cause});
  wake();
}

void Channel::refuse_frame(ReplyCode code, std::string detail) { session_.abort({code, std::move(detail), method_}); }

void Channel::wake() {
  if (!std::exchange(woken_, true)) session_.wake(number_);
}

Result<> Channel::permit(Right right, Resource type, std::string_view name) const {
  return check_access(*session_.loop.metadata.read(), session_.user, session_.vhost, right, type, name);
}

ChannelReport Channel::report() const {
  ChannelReport report{.number = number_,
                       .confirm = publishes_.confirming(),
                       .transactional = transaction_ != nullptr,
                       .prefetch = prefetch_,
                       .global_prefetch = consumers_.shared_prefetch(),
                       .unacknowledged = deliveries_.size(),
                       .unconfirmed = publishes_.confirming() ? publishes_.unanswered() : 0,
                       .uncommitted_messages = transaction_ ? transaction_->publishes.size() : 0,
                       .uncommitted_acks = transaction_ ? transaction_->settled.size() : 0,
                       .counters = counters_};
  for (const auto& [id, consumer] : consumers_.all()) {
    report.consumers.push_back(static_cast<const ConsumerReport&>(consumer));
  }
  return report;
}

}  // namespace warren::server::amqp
