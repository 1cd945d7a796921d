// A channel's way from the frames of a publish to its queues, and back to its confirm.
#include <fmt/core.h>

#include <algorithm>

#include "server/amqp/channel.hpp"
#include "server/amqp/direct_reply.hpp"
#include "server/amqp/publish_run.hpp"
#include "server/catalog/metadata.hpp"
#include "server/catalog/permissions.hpp"
#include "server/message/submission.hpp"

namespace warren::server::amqp {
namespace {

// How many messages of the largest size may be on their way in over the channels of one connection.
constexpr std::uint64_t incomplete_messages_max = 4;

// The repeats that are taken at once share an allocation, which lasts until the last of them is settled. The cache
// copies out those that linger.
constexpr std::size_t repeats_max_bytes = 32 << 10;
constexpr std::size_t repeat_body_max_bytes = 8 << 10;
constexpr std::size_t repeat_copies_max = 2048;  // Over all their queues.

bool names_copy_keys(std::string_view headers) {
  return find_encoded_field(headers, "CC") || find_encoded_field(headers, "BCC");
}

}  // namespace

Result<> Channel::on(const ConfirmSelect& method) {
  if (transaction_) return Error{ErrorCode::PreconditionFailed, "cannot switch from tx to confirm mode"};
  publishes_.start_confirming();
  return reply(ConfirmSelectOk{}, method.no_wait);
}

Result<> Channel::on(const BasicPublish& method) {
  if (method.immediate) return Error{ErrorCode::NotImplemented, "immediate=true"};
  router_.aim(method.exchange, method.routing_key);
  incoming_.mandatory = method.mandatory;
  incoming_.expected = FrameType::Header;
  return {};
}

void Channel::on_content(const Frame& frame) {
  if (frame.type == incoming_.expected) {
    return frame.type == FrameType::Header ? on_header(frame.payload) : on_body(frame.payload);
  }
  if (incoming_.expected == FrameType::Method) {
    return session_.abort({ReplyCode::UnexpectedFrame, "expected method frame, got non method frame instead"});
  }
  refuse_frame(ReplyCode::UnexpectedFrame,
               incoming_.expected == FrameType::Header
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
  check(begin_message(*header, *properties));
}

// Makes the payload, with room for the body to come.
Result<> Channel::begin_message(const ContentHeader& header, const Properties& properties) {
  const std::uint64_t max_bytes = session_.loop.settings.message_max_bytes;
  if (header.body_bytes > max_bytes) {
    return Error{ErrorCode::PreconditionFailed,
                 fmt::format("message size {} is larger than configured max size {}", header.body_bytes, max_bytes)};
  }
  if (session_.incomplete_bytes + header.body_bytes > incomplete_messages_max * max_bytes) {
    return Error{ErrorCode::PreconditionFailed, "too many large messages are being sent at once on this connection"};
  }
  if (properties.user_id) WARREN_TRY(check_user_id(*properties.user_id));
  if (const unsigned mode = properties.delivery_mode.value_or(1); mode != 1 && mode != 2) {
    return Error{ErrorCode::PreconditionFailed, fmt::format("invalid message: {{delivery_mode_unknown,{}}}", mode)};
  }

  Envelope envelope{router_.exchange(), router_.routing_key(), header.properties};
  if (properties.expiration) {
    const auto expiration = parse_expiration(*properties.expiration);
    WARREN_TRY(expiration);
    envelope.expiration = *expiration;
  }
  std::string readdressed;
  if (properties.reply_to == reply_queue) {
    if (!reply_consumer_) return Error{ErrorCode::PreconditionFailed, "fast reply consumer does not exist"};
    Properties changed = properties;
    changed.reply_to = reply_consumer_->name;
    readdressed = changed.encode();
    envelope.properties = readdressed;
  }

  incoming_.publication = {envelope.pack_incomplete(header.body_bytes), static_cast<std::uint32_t>(header.body_bytes),
                           properties.priority.value_or(0), properties.persistent()};
  incoming_.has_copy_keys = properties.headers && names_copy_keys(*properties.headers);
  incoming_.readdressed = !readdressed.empty();
  incoming_.expiration = envelope.expiration;
  incoming_.missing_bytes = header.body_bytes;
  incoming_.expected = FrameType::Body;
  session_.incomplete_bytes += header.body_bytes;
  return header.body_bytes == 0 ? finish_message() : Result<>();
}

Result<> Channel::check_user_id(std::string_view user_id) const {
  if (user_id == session_.user || may_impersonate(*session_.loop.metadata.read(), session_.user)) return {};
  return Error{ErrorCode::PreconditionFailed,
               fmt::format("user_id property set to '{}' but authenticated user was '{}'", user_id, session_.user)};
}

void Channel::on_body(std::string_view payload) {
  if (payload.size() > incoming_.missing_bytes) {
    return refuse_frame(ReplyCode::UnexpectedFrame, "the body is longer than its content header said");
  }
  Bytes& packed = incoming_.publication.payload;
  store_bytes(packed.writable() + packed.size() - incoming_.missing_bytes, payload);
  incoming_.missing_bytes -= payload.size();
  if (incoming_.missing_bytes == 0) check(finish_message());
}

Result<> Channel::finish_message() {
  incoming_.expected = FrameType::Method;
  session_.incomplete_bytes -= incoming_.publication.body_bytes;
  const Envelope envelope = Envelope::of(incoming_.publication.payload);
  if (!incoming_.has_copy_keys) return route(std::move(incoming_.publication), envelope.properties, {});

  auto copied = make_submission(envelope.exchange, envelope.routing_key, envelope.properties, envelope.body);
  incoming_.publication = {};
  WARREN_TRY(copied);
  const std::string_view properties = Envelope::of(copied->publication.payload).properties;
  return route(std::move(copied->publication), properties, std::span(copied->routing_keys).subspan(1));
}

Result<> Channel::route(Publication publication, std::string_view properties, std::span<const std::string> copy_keys) {
  WARREN_TRY(router_.route(properties, copy_keys));
  ++counters_.published;
  if (!transaction_) {
    publish(std::move(publication), router_.queues(), incoming_.mandatory);
    return {};
  }

  const bool first = transaction_->publishes.empty();
  const std::uint64_t max_bytes = session_.loop.settings.transaction_max_bytes;
  const std::size_t further_queues = std::max<std::size_t>(router_.queues().size(), 1) - 1;
  transaction_->bytes +=
      publication.payload.size() + 2 * sizeof(Transaction::Publish) + further_queues * PublishLedger::bytes_per_queue;
  if (!first && transaction_->bytes > max_bytes) {
    return Error{ErrorCode::PreconditionFailed,
                 fmt::format("the transaction is larger than configured max size {}: commit more often", max_bytes)};
  }
  transaction_->publishes.push_back({std::move(publication), router_.queues(), incoming_.mandatory});
  for (const QueueId id : router_.queues()) {
    if (transaction_->queue_names.contains(id)) continue;
    if (const QueuePtr queue = session_.loop.metadata.read()->queue(id)) transaction_->queue_names[id] = queue->name;
  }
  return {};
}

void Channel::take_repeats(std::string_view first, std::string_view& input) {
  const bool was_plain = incoming_.expected == FrameType::Method && !incoming_.has_copy_keys && !incoming_.readdressed;
  if (phase_ != Phase::Open || transaction_ || !was_plain || !router_.is_settled() || router_.queues().empty()) return;
  const auto run =
      PublishRun::after(first, std::min<std::uint64_t>({repeat_body_max_bytes, session_.output.frame_max_bytes(),
                                                        session_.loop.settings.message_max_bytes}));
  std::string_view probe = input;
  if (!run || !run->take(probe)) return;

  const Bytes head =
      Envelope{router_.exchange(), router_.routing_key(), run->properties(), {}, incoming_.expiration}.pack();
  const std::size_t most = repeat_copies_max / router_.queues().size();
  std::vector<std::string_view>& bodies = session_.loop.repeated_bodies;
  std::size_t payload_bytes = 0;
  for (bodies.clear(); payload_bytes < repeats_max_bytes && bodies.size() < most;) {
    const auto body = run->take(input);
    if (!body) break;
    bodies.push_back(*body);
    payload_bytes += head.size() + body->size();
  }
  publish_repeats(head, bodies, payload_bytes);
}

// A payload ends with its body, so `head` is all that the payloads have in common.
void Channel::publish_repeats(const Bytes& head, std::span<const std::string_view> bodies, std::size_t payload_bytes) {
  Bytes payloads = Bytes::uninitialised(payload_bytes);
  const Publication& model = incoming_.publication;  // Only its payload has gone.
  char* at = payloads.writable();
  for (const std::string_view body : bodies) {
    const char* start = std::exchange(at, store_bytes(store_bytes(at, head.view()), body));
    send_to_queues(
        {payloads.share({start, at}), static_cast<std::uint32_t>(body.size()), model.priority, model.persistent},
        router_.queues());
  }
  counters_.published += bodies.size();
  router_.count(bodies.size());
  charge_unanswered(publishes_.bytes());
}

// A transaction's publishes go to whichever queues bear, at its commit, the names that they were routed to. The
// default exchange routes to a name whether or not a queue had it then.
void Channel::follow_redeclared_queues() {
  const CatalogGuard catalog = session_.loop.metadata.read();
  for (const auto& [id, name] : transaction_->queue_names) {
    if (catalog->queue(id)) continue;
    const QueuePtr namesake = catalog->queue(session_.vhost, name);
    for (Transaction::Publish& pending : transaction_->publishes) {
      if (std::erase(pending.queues, id) > 0 && namesake) pending.queues.push_back(namesake->id);
    }
  }
  for (Transaction::Publish& pending : transaction_->publishes) {
    const Envelope envelope = Envelope::of(pending.publication.payload);
    const QueuePtr named = envelope.exchange.empty() ? catalog->queue(session_.vhost, envelope.routing_key) : nullptr;
    if (named && std::ranges::count(pending.queues, named->id) == 0) pending.queues.push_back(named->id);
  }
}

void Channel::publish(Publication publication, std::span<const QueueId> queues, bool mandatory) {
  if (queues.empty()) {
    publishes_.add(0, publication.payload.size());
    publish_past_queues(publication.payload, mandatory);
  } else {
    send_to_queues(std::move(publication), queues);
  }
  charge_unanswered(publishes_.bytes());
}

void Channel::send_to_queues(Publication&& publication, std::span<const QueueId> queues) {
  const std::uint64_t token = publishes_.add(queues.size(), publication.payload.size());
  for (const QueueId queue : queues.first(queues.size() - 1)) gateway_.publish(client_, queue, publication, token);
  gateway_.publish(client_, queues.back(), std::move(publication), token);
}

// What no queue takes is a direct reply, is returned or is dropped.
void Channel::publish_past_queues(const Bytes& payload, bool mandatory) {
  const Envelope envelope = Envelope::of(payload);
  if (const auto address = envelope.exchange.empty() ? address_in_reply_name(envelope.routing_key) : std::nullopt) {
    return gateway_.reply(*address, payload);
  }
  ++(mandatory ? counters_.returned : counters_.dropped);
  if (!mandatory) return;
  constexpr auto code = static_cast<std::uint16_t>(ReplyCode::NoRoute);
  session_.output.send(number_, BasicReturn{code, "NO_ROUTE", envelope.exchange, envelope.routing_key}, envelope);
}

void Channel::on_published(std::span<const std::uint64_t> tokens, PublishOutcome outcome) {
  for (const std::uint64_t token : tokens) publishes_.answer(token, outcome);
  wake();
}

void Channel::send_confirms() {
  for (const Confirm& confirm : publishes_.take_confirms()) {
    if (confirm.outcome == PublishOutcome::Committed) {
      counters_.confirmed += confirm.count;
      session_.output.send(number_, BasicAck{confirm.tag, confirm.multiple});
    } else {
      session_.output.send(number_, BasicNack{confirm.tag, confirm.multiple});
    }
  }
  charge_unanswered(publishes_.bytes());
}

void Channel::charge_unanswered(std::uint64_t bytes) {
  const std::uint64_t change = bytes - std::exchange(charged_bytes_, bytes);  // Wraps round when it falls.
  session_.unanswered_bytes += change;
  session_.loop.unanswered_bytes += change;
}

}  // namespace warren::server::amqp
