#include "server/session/channel.hpp"

#include <fmt/core.h>

#include <utility>
#include <variant>

#include "server/catalog/metadata.hpp"
#include "server/session/topology/routing_changes.hpp"

namespace warren::server::session {
namespace {

// A queue without a master must not keep a client from leaving. What the channel sent it goes on regardless.
constexpr Duration close_timeout = 5s;

std::optional<std::uint64_t> channel_limit_of(const Session& session) {
  const CatalogGuard catalog = session.context.metadata.read();
  const User* user = session.principal().user(*catalog);
  return user ? limit_of(user->limits, "max-channels") : std::nullopt;
}

Error not_transactional() { return {ErrorCode::PreconditionFailed, "channel is not transactional"}; }

}  // namespace

Channel::Channel(Session& session, ChannelHandler& handler, std::uint16_t number)
    : context_(session, handler, number),
      queues_(context_),
      publisher_(context_),
      subscriber_(context_, queues_, publisher_),
      close_timer_(session.context.executor) {
  context_.client = context_.gateway.attach(*this);
  session.subscribers.insert(&subscriber_);
}

Channel::~Channel() {
  context_.touched = true;  // The handler may be half destroyed, so it must be asked for nothing more.
  release();
  context_.session.subscribers.erase(&subscriber_);
  context_.session.totals().counters += context_.counters;
  if (!admitted_) return;
  ++context_.loop.churn.channels_closed;
  context_.session.notices.on_channel_closed(context_.number);
}

Result<> Channel::admit(Task done) {
  Context& loop = context_.loop;
  const std::string& user = context_.session.principal().name;
  admitted_ = true;
  ++loop.churn.channels_opened;
  context_.session.notices.on_channel_opened(context_.number);
  counted_.emplace(loop.client_counter, context_.session.user_subject(ClientCounter::Kind::UserChannels));
  const auto limit = channel_limit_of(context_.session);
  if (!limit) return succeed(done);

  const auto on_count = [user, limit = *limit, done](const Result<std::uint64_t>& count) -> Result<> {
    if (*count <= limit) return succeed(done);
    return Error{
        ErrorCode::NotAllowed,
        fmt::format("number of channels opened for user '{}' has reached the maximum allowed user limit of ({})", user,
                    limit)};
  };
  loop.client_counter.count_everywhere(counted_->subject(), loop.executor, context_.await<std::uint64_t>(on_count));
  return {};
}

Result<> Channel::change_topology(TopologyChange change, Task done) {
  const Session& session = context_.session;
  std::visit(
      [&](auto& command) {
        command.vhost = session.vhost();
        if constexpr (requires { command.connection; }) command.connection = session.connection();
      },
      change);
  return change_routing(context_, change, done);
}

Result<> Channel::check_exchange_exists(std::string_view name) const {
  WARREN_TRY(check_not_default_exchange(name));
  const std::string& vhost = context_.session.vhost();
  if (context_.loop.metadata.read()->exchange(vhost, name)) return {};
  return not_found(Resource::Exchange, vhost, name);
}

Result<> Channel::publish_received() {
  if (context_.session.principal().may_wait_for_rights() && publisher_.received_awaits_rights()) {
    return context_.retry_with_rights([this] { return publish_received(); });
  }
  WARREN_TRY(publisher_.route_received());
  return send_or_hold_routed();
}

Result<std::size_t> Channel::publish(Submission message, bool mandatory) {
  WARREN_TRY(publisher_.route(std::move(message), mandatory));
  const std::size_t queues = publisher_.routed_to().size();
  WARREN_TRY(send_or_hold_routed());
  return queues;
}

Result<std::vector<QueueId>> Channel::publish_to_each(Submission message) {
  WARREN_TRY(publisher_.route(std::move(message), false));
  RoutedMessage routed = publisher_.take_routed();
  if (routed.queues.empty()) publisher_.send(routed);
  for (const QueueId queue : routed.queues) {
    publisher_.send({.publication = routed.publication, .queues = {queue}, .live = std::exchange(routed.live, false)});
  }
  return std::move(routed.queues);
}

Result<> Channel::publish_into(std::string_view queue, Publication message) {
  const Session& session = context_.session;
  WARREN_TRY(session.check_access(Right::Write, Resource::Exchange, ""));
  const std::string_view properties = Envelope::of(message.payload).properties;
  WARREN_TRY(publisher_.check_message(Properties::of(properties), message.body_bytes));
  if (const auto fault = find_properties_fault(session.settings, properties)) return fault->error;

  RoutedMessage routed{.publication = std::move(message), .mandatory = true};
  if (const QueuePtr found = context_.loop.metadata.read()->queue(session.vhost(), queue)) routed.queues = {found->id};
  ++context_.counters.published;
  publisher_.observe(routed.publication, routed.queues, RouteLength::OneExchange);
  publisher_.send(std::move(routed));
  return {};
}

Result<> Channel::send_or_hold_routed() {
  if (transaction_) return transaction_->add(publisher_.take_routed());
  publisher_.send_routed();
  return {};
}

Result<> Channel::settle(std::uint64_t tag, bool multiple, Disposition disposition) {
  return transaction_ ? transaction_->add_settle(tag, multiple, disposition)
                      : subscriber_.settle(tag, multiple, disposition);
}

Result<> Channel::enable_confirms() {
  if (transaction_) return Error{ErrorCode::PreconditionFailed, "cannot switch from tx to confirm mode"};
  publisher_.enable_confirms();
  return {};
}

Result<> Channel::enable_transactions() {
  if (publisher_.confirming()) return Error{ErrorCode::PreconditionFailed, "cannot switch from confirm to tx mode"};
  if (!transaction_) transaction_ = make_transaction();
  return {};
}

Result<> Channel::commit(Task done) {
  if (!transaction_) return not_transactional();
  transaction_->commit(std::move(done));
  return {};
}

Result<> Channel::roll_back() {
  if (!transaction_) return not_transactional();
  transaction_->roll_back();
  return {};
}

std::unique_ptr<Transaction> Channel::make_transaction() {
  return std::make_unique<Transaction>(context_, publisher_, subscriber_);
}

Result<> Channel::publish_in(Transaction& transaction, Submission message) {
  WARREN_TRY(publisher_.route(std::move(message), false));
  return transaction.add(publisher_.take_routed());
}

Result<> Channel::check_transaction_fits_memory() const {
  return check_uncommitted_fits_memory(context_.loop, transaction_ ? transaction_->bytes() : 0);
}

void Channel::end_batch() {
  context_.touched = false;
  if (!context_.client) return;
  publisher_.send_confirms();
  if (!context_.open) {
    if (on_closed_ && !waiting() && publisher_.unanswered() == 0) finish_closing();
    return;
  }
  if (transaction_) transaction_->continue_commit();
  subscriber_.grant_credit();
}

void Channel::close(Task done) {
  WARREN_CHECK(context_.open, "a channel is closed once, and not after it has detached");
  context_.open = false;
  on_closed_ = std::move(done);
  if (transaction_) transaction_->roll_back();
  subscriber_.depart(context_.await<void>([](const Result<>&) { return Result<>(); }));
  close_timer_.start(close_timeout, [this] { finish_closing(); });
  touch();
}

void Channel::finish_closing() {
  const Task done = std::exchange(on_closed_, {});
  release();
  done();
}

void Channel::detach() {
  if (!context_.client) return;
  context_.open = false;
  if (transaction_) transaction_->roll_back();
  subscriber_.depart({});
  context_.gateway.detach(std::exchange(context_.client, {}));
  publisher_.release();
  context_.reply_consumer.reset();
  close_timer_.cancel();
  on_closed_ = nullptr;
}

void Channel::release() {
  detach();
  counted_.reset();
}

void Channel::on_published(std::span<const std::uint64_t> tokens, PublishOutcome outcome) {
  publisher_.on_published(tokens, outcome);
}

DeliveryOutcome Channel::on_deliveries(QueueId queue, ConsumerId id, std::span<Delivery> deliveries) {
  return subscriber_.on_deliveries(queue, id, deliveries);
}

void Channel::on_cancelled(ConsumerId id) { subscriber_.on_cancelled(id); }
void Channel::on_waiting(ConsumerId id) { subscriber_.on_waiting(id); }
void Channel::on_credit_returned(ConsumerId id, std::int64_t messages) { subscriber_.on_credit_returned(id, messages); }
void Channel::on_reply(const Bytes& payload) { subscriber_.on_direct_reply(payload); }

ChannelReport Channel::report() const {
  ChannelReport report{.number = context_.number,
                       .confirm = publisher_.confirming(),
                       .transactional = transactional(),
                       .unconfirmed = publisher_.confirming() ? publisher_.unanswered() : 0,
                       .uncommitted_messages = transaction_ ? transaction_->publish_count() : 0,
                       .uncommitted_acks = transaction_ ? transaction_->settle_count() : 0,
                       .counters = context_.counters};
  subscriber_.describe_in(report);
  return report;
}

void Channel::add_to(VhostTraffic& traffic) const {
  if (counted_) ++traffic.channels;
  traffic.consumers += subscriber_.consumer_count();
  traffic.counters += context_.counters;
}

}  // namespace warren::server::session
