#include "server/session/publishing/publisher.hpp"

#include <algorithm>
#include <utility>

#include "server/catalog/metadata.hpp"
#include "server/message/octets.hpp"
#include "server/queue/taps.hpp"
#include "server/session/direct_reply.hpp"

namespace warren::server::session {
namespace {

// How many messages of the largest size may be on their way in over the channels of one session.
constexpr std::uint64_t incomplete_messages_max = 4;

// After a message with copy keys, a list of more queues than this is freed instead of being kept for the next message.
constexpr std::size_t kept_queues_max = 256;

// How long a return waits for an earlier publish, so that one queue's trouble does not hold up the whole channel.
constexpr Duration return_delay_max = 1s;

bool names_copy_keys(std::string_view headers) {
  const bool may_name = headers.find("CC") != std::string_view::npos;  // Far quicker than walking the fields.
  return may_name && (find_encoded_field(headers, "CC") || find_encoded_field(headers, "BCC"));
}

}  // namespace

// Makes the payload, with room for the body to come.
Result<> Publisher::begin(std::string_view encoded_properties, const Properties& properties, std::uint64_t body_bytes) {
  Session& session = channel_.session;
  may_start_run_ = false;
  WARREN_TRY(check_message(properties, body_bytes));
  if (session.incomplete_bytes + body_bytes > incomplete_messages_max * session.settings.message_max_bytes) {
    return Error{ErrorCode::PreconditionFailed, "too many large messages are being sent at once on this connection"};
  }

  Envelope envelope{router_.exchange(), router_.routing_key(), encoded_properties};
  if (properties.expiration) {
    const auto expiration = parse_expiration(*properties.expiration);
    WARREN_TRY(expiration);
    envelope.expiration = *expiration;
  }
  std::string readdressed;
  if (asks_for_direct_reply(properties)) {
    readdressed = with_reply_address(properties);
    envelope.properties = readdressed;
  }

  message_ = {payloads_.allocate(envelope.packed_bytes() + body_bytes), static_cast<std::uint32_t>(body_bytes),
              properties.priority.value_or(0), properties.persistent()};
  envelope.pack_at(message_.payload.writable());
  has_copy_keys_ = properties.headers && names_copy_keys(*properties.headers);
  may_start_run_ = !has_copy_keys_ && readdressed.empty();
  expiration_ = envelope.expiration;
  missing_bytes_ = body_bytes;
  receiving_ = true;
  session.incomplete_bytes += body_bytes;
  return {};
}

void Publisher::append(std::string_view part) {
  WARREN_CHECK(part.size() <= missing_bytes_, "a protocol refuses a body that is longer than announced");
  Bytes& payload = message_.payload;
  store_bytes(payload.writable() + payload.size() - missing_bytes_, part);
  missing_bytes_ -= part.size();
}

// The rules for a message itself, whichever way it arrives. The Router checks its destination.
Result<> Publisher::check_message(const Properties& properties, std::uint64_t body_bytes) {
  const Session& session = channel_.session;
  broken_rule_ = PublishRule::Other;
  if (auto fault =
          find_message_fault(session.settings, channel_.loop.metadata, session.principal(), properties, body_bytes)) {
    return refuse(*std::move(fault));
  }
  if (asks_for_direct_reply(properties) && !channel_.reply_consumer) {
    return Error{ErrorCode::PreconditionFailed, "fast reply consumer does not exist"};
  }
  return {};
}

Error Publisher::refuse(PublishRefusal refusal) {
  broken_rule_ = refusal.rule;
  return std::move(refusal.error);
}

bool Publisher::asks_for_direct_reply(const Properties& properties) const {
  return properties.reply_to == reply_queue && channel_.session.settings.uses_direct_replies;
}

// Encodes the properties with the name at which this channel's reply consumer can be reached.
std::string Publisher::with_reply_address(Properties properties) const {
  properties.reply_to = channel_.reply_consumer->name;
  return properties.encode();
}

bool Publisher::received_awaits_rights() const {
  const Session& session = channel_.session;
  if (!has_copy_keys_) {
    return !router_.is_cached() && session.awaits_right_to_publish(router_.exchange(), {&router_.routing_key(), 1});
  }
  const Envelope envelope = Envelope::of(message_.payload);
  const auto submission = make_submission(envelope.exchange, envelope.routing_key, envelope.properties, {});
  return submission && session.awaits_right_to_publish(envelope.exchange, submission->routing_keys);
}

Result<> Publisher::route_received() {
  WARREN_CHECK(receiving_ && missing_bytes_ == 0, "a message is published once all of its body has arrived");
  receiving_ = false;
  channel_.session.incomplete_bytes -= message_.body_bytes;
  if (!has_copy_keys_) return route_message({});

  const Envelope envelope = Envelope::of(message_.payload);
  auto submission = make_submission(envelope.exchange, envelope.routing_key, envelope.properties, envelope.body);
  message_ = {};
  WARREN_TRY(submission);
  return route_submission(*std::move(submission));
}

Result<> Publisher::route(Submission message, bool mandatory) {
  WARREN_CHECK(!receiving_, "a channel publishes one message at a time");
  may_start_run_ = false;
  Envelope envelope = Envelope::of(message.publication.payload);
  const Properties properties = Properties::of(envelope.properties);
  WARREN_TRY(check_message(properties, message.publication.body_bytes));
  if (auto fault = find_properties_fault(channel_.session.settings, envelope.properties))
    return refuse(*std::move(fault));

  set_destination(envelope.exchange, envelope.routing_key, mandatory);
  has_copy_keys_ = message.routing_keys.size() > 1;
  if (asks_for_direct_reply(properties)) {
    const std::string readdressed = with_reply_address(properties);
    envelope.properties = readdressed;
    message.publication.payload = envelope.pack();
  }
  return route_submission(std::move(message));
}

Result<> Publisher::route_submission(Submission message) {
  message_ = std::move(message.publication);
  return route_message(std::span(message.routing_keys).subspan(1));
}

Result<> Publisher::route_message(std::span<const std::string> copy_keys) {
  Result<> routed = router_.route(Envelope::of(message_.payload).properties, copy_keys);
  if (routed) {
    ++channel_.counters.published;
    observe(message_, router_.queues(), router_.length());
  } else {
    if (router_.exchange_is_internal()) broken_rule_ = PublishRule::InternalExchange;
    message_ = {};
  }
  return routed;
}

void Publisher::observe(const Publication& message, std::span<const QueueId> queues, RouteLength length) {
  Context& loop = channel_.loop;
  loop.measures.body_sizes.record(message.body_bytes);
  if (!std::exchange(counted_as_publisher_, true)) ++loop.measures.publishers;
  if (channel_.firehose.is_on()) channel_.firehose.trace_publish(message.payload, queues);
  if (!loop.taps.empty()) loop.taps.offer_routed(channel_.session.vhost(), message.payload, length);
}

void Publisher::enable_confirms() {
  if (confirming()) return;
  confirms_.start_confirming();
  if (channel_.session.connection()) confirm_timer_ = std::make_unique<ConfirmTimer>(channel_.loop.measures);
}

void Publisher::start_timing(std::uint64_t publishes) {
  if (confirm_timer_) confirm_timer_->on_published(publishes, channel_.loop.batch_time());
}

void Publisher::send_routed() {
  Publication publication = std::move(message_);
  payloads_.on_routed(publication.payload, router_.queues());
  send(std::move(publication), router_.queues(), mandatory_, router_.is_live());
  if (has_copy_keys_ && router_.queues().capacity() > kept_queues_max) router_.forget_queues();
}

RoutedMessage Publisher::take_routed() {
  RoutedMessage routed{std::exchange(message_, {}), router_.queues(), mandatory_, router_.is_live()};
  may_start_run_ = false;
  if (has_copy_keys_ && router_.queues().capacity() > kept_queues_max) router_.forget_queues();
  return routed;
}

void Publisher::send(RoutedMessage message) {
  send(std::move(message.publication), message.queues, message.mandatory, message.live);
}

void Publisher::send(Publication&& publication, std::span<const QueueId> queues, bool mandatory, bool live) {
  start_timing(1);
  const bool heard = live && channel_.gateway.publish_live(channel_.session.vhost(), publication.payload);
  reached_anyone_ = heard || !queues.empty();
  if (queues.empty()) {
    if (heard) {
      confirms_.add(0, publication.payload.size());
    } else {
      handle_unrouted(publication.payload, mandatory);
    }
    channel_.touch();  // No queue will answer, so its confirm is due now.
  } else {
    send_to_queues(std::move(publication), queues);
  }
  account_unanswered(confirms_.bytes());
}

void Publisher::send_to_queues(Publication&& publication, std::span<const QueueId> queues) {
  const std::uint64_t token = confirms_.add(queues.size(), publication.payload.size());
  Gateway& gateway = channel_.gateway;
  for (const QueueId queue : queues.first(queues.size() - 1))
    gateway.publish(channel_.client, queue, publication, token);
  gateway.publish(channel_.client, queues.back(), std::move(publication), token);
}

std::size_t Publisher::run_max_body_bytes() const {
  return std::min<std::uint64_t>(shared_payload_max_bytes, channel_.session.settings.message_max_bytes);
}

// A payload ends with its body, so `head` is all that the payloads have in common.
void Publisher::send_run(const Bytes& head, std::span<const std::string_view> bodies, std::size_t payload_bytes) {
  Bytes payloads = Bytes::uninitialised(payload_bytes);
  // All are copied first. Sharing is an atomic operation, which would wait each time for the copy to reach the cache.
  char* at = payloads.writable();
  for (const std::string_view body : bodies) at = store_bytes(store_bytes(at, head.view()), body);

  const char* next = payloads.view().data();
  const bool watched = channel_.firehose.is_on() || !channel_.loop.taps.empty();
  auto& body_sizes = channel_.loop.measures.body_sizes;
  start_timing(bodies.size());
  for (const std::string_view body : bodies) {
    const char* start = std::exchange(next, next + head.size() + body.size());
    Publication message{payloads.share({start, next}), static_cast<std::uint32_t>(body.size()), message_.priority,
                        message_.persistent};
    watched ? observe(message, router_.queues(), router_.length()) : body_sizes.record(body.size());
    if (router_.is_live()) channel_.gateway.publish_live(channel_.session.vhost(), message.payload);
    send_to_queues(std::move(message), router_.queues());
  }
  channel_.counters.published += bodies.size();
  router_.count(bodies.size());
  account_unanswered(confirms_.bytes());
}

// What no queue takes is a direct reply, is returned or is dropped.
void Publisher::handle_unrouted(const Bytes& payload, bool mandatory) {
  const Envelope envelope = Envelope::of(payload);
  const bool may_be_reply = envelope.exchange.empty() && channel_.session.settings.uses_direct_replies;
  if (const auto address = may_be_reply ? address_in_reply_name(envelope.routing_key) : std::nullopt) {
    channel_.gateway.reply(*address, payload);
  } else if (mandatory) {
    return return_in_turn(payload);
  } else {
    ++channel_.counters.dropped;
  }
  confirms_.add(0, payload.size());
}

// A client that waits for an earlier confirm may take a return, and one confirm for both, as the answer to only one.
void Publisher::return_in_turn(const Bytes& payload) {
  ++channel_.counters.returned;
  if (confirming() && !holds_returns()) send_confirms();
  if (confirming() && confirms_.unanswered() > 0 && confirms_.oldest() != stalled_token_) {
    held_returns_.push_back({confirms_.add(1, payload.size()), payload});
    return;
  }
  confirms_.add(0, payload.size());
  channel_.handler.on_returned(Envelope::of(payload));
}

void Publisher::send_oldest_return() {
  const HeldReturn oldest = std::move(held_returns_.front());
  held_returns_.pop_front();
  confirms_.answer(oldest.token, PublishOutcome::Committed);
  return_timer_.cancel();
  channel_.touch();
  channel_.handler.on_returned(Envelope::of(oldest.payload));
}

void Publisher::on_published(std::span<const std::uint64_t> tokens, PublishOutcome outcome) {
  for (const std::uint64_t token : tokens) confirms_.answer(token, outcome);
  if (outcome == PublishOutcome::Duplicate && confirming()) {
    for (const std::uint64_t token : tokens) channel_.handler.on_duplicate(confirms_.tag_of(token));
  }
  channel_.touch();
}

void Publisher::send_confirms() {
  payloads_.end_batch();
  while (holds_returns()) {
    pass_on(confirms_.take_confirms(0));
    if (!holds_returns() || held_returns_.front().token != confirms_.oldest()) break;
    send_oldest_return();
  }
  pass_on(confirms_.take_confirms(holds_returns() ? held_returns_.front().token : UINT64_MAX));
  if (holds_returns() && !return_timer_.pending())
    return_timer_.start(return_delay_max, [this] { send_all_answers(); });
}

void Publisher::send_all_answers() {
  send_confirms();
  if (!holds_returns()) return;
  stalled_token_ = confirms_.oldest();
  while (holds_returns()) send_oldest_return();
  send_confirms();
}

void Publisher::pass_on(const std::vector<Confirm>& confirms) {
  account_unanswered(confirms_.bytes());
  if (confirms.empty()) return;
  if (confirm_timer_) confirm_timer_->on_confirms(confirms, channel_.loop.executor.now());
  for (const Confirm& confirm : confirms) {
    if (confirm.outcome == PublishOutcome::Committed) channel_.counters.confirmed += confirm.count;
  }
  channel_.handler.on_confirms(confirms);
}

void Publisher::release() {
  if (std::exchange(counted_as_publisher_, false)) --channel_.loop.measures.publishers;
  confirm_timer_.reset();
  account_unanswered(0);
  held_returns_.clear();
  return_timer_.cancel();
  if (std::exchange(receiving_, false)) channel_.session.incomplete_bytes -= message_.body_bytes;
  message_ = {};
  payloads_.end_batch();
  missing_bytes_ = 0;
  may_start_run_ = false;
}

// A channel that has detached hears no more answers, so it must not be charged for them.
void Publisher::account_unanswered(std::uint64_t bytes) {
  if (!channel_.client) bytes = 0;
  const std::uint64_t change = bytes - std::exchange(accounted_bytes_, bytes);  // Wraps round when it falls.
  channel_.session.unanswered_bytes += change;
  channel_.loop.unanswered_bytes += change;
}

}  // namespace warren::server::session
