// A channel's consumers, and the way of a message from a queue to the client.
#include <fmt/core.h>

#include <algorithm>

#include "base/crypto.hpp"
#include "base/encodings.hpp"
#include "server/amqp/channel.hpp"
#include "server/amqp/direct_reply.hpp"
#include "server/catalog/checks.hpp"

namespace warren::server::amqp {
namespace {

// Later consumers get less, so that a connection with thousands of them still cannot be sent much that it does not
// read.
std::int64_t window_bytes_after(std::uint64_t earlier_consumers) {
  constexpr std::uint64_t first_bytes = 512 << 10;
  constexpr std::uint64_t least_bytes = 8 << 10;
  constexpr std::uint64_t halved_after = 8;
  return static_cast<std::int64_t>(
      std::max(least_bytes, first_bytes * halved_after / (halved_after + earlier_consumers)));
}

Result<ConsumerOptions> options_from(const Queue& queue, const FieldTable& arguments) {
  const auto invalid = [&](std::string_view name, std::string_view why) {
    return Error{ErrorCode::PreconditionFailed, fmt::format("invalid arg '{}' for {}: {}", name,
                                                            describe(Resource::Queue, queue.vhost, queue.name), why)};
  };
  ConsumerOptions options;
  if (const FieldValue* field = find_field(arguments, "x-priority")) {
    const auto priority = field->as_integer();
    if (!priority) return invalid("x-priority", fmt::format("\"expected integer, got {}\"", field->type_name()));
    options.priority = static_cast<std::int32_t>(std::clamp<std::int64_t>(*priority, INT32_MIN, INT32_MAX));
  }
  if (const FieldValue* field = find_field(arguments, "x-cancel-on-ha-failover")) {
    const auto cancel = field->as_boolean();
    if (!cancel) return invalid("x-cancel-on-ha-failover", fmt::format("{{unacceptable_type,{}}}", field->type_name()));
    options.cancel_on_failover = *cancel;
  }
  if (find_field(arguments, "x-stream-offset")) return invalid("x-stream-offset", "Warren has no streams");
  return options;
}

void show_count(Delivery& delivery) {
  delivery.payload = with_header(delivery.payload, "x-delivery-count", FieldValue::integer(delivery.delivery_count));
}

Envelope content_of(Delivery& delivery) {
  if (delivery.delivery_count > 0) show_count(delivery);
  return Envelope::of(delivery.payload);
}

}  // namespace

Result<> Channel::on(const BasicQos& method) {
  if (method.prefetch_bytes != 0) {
    return Error{ErrorCode::NotImplemented, fmt::format("prefetch_size!=0 ({})", method.prefetch_bytes)};
  }
  if (method.global) {
    consumers_.set_shared_prefetch(method.prefetch_count);
  } else {
    prefetch_ = method.prefetch_count;
    consumers_.set_shared_prefetch(0);  // As in RabbitMQ: to have both limits, a client sets the shared one last.
    if (session_.traits.resizes_prefetch) consumers_.resize_prefetch(prefetch_);
  }
  return reply(BasicQosOk{});
}

Result<> Channel::on(const BasicConsume& method) {
  const std::string tag =
      method.consumer_tag.empty() ? session_.loop.make_name("amq.ctag-") : std::string(method.consumer_tag);
  if (consumers_.find(tag) || (reply_consumer_ && reply_consumer_->tag == tag)) {
    return Error{ErrorCode::NotAllowed, fmt::format("attempt to reuse consumer tag '{}'", tag)};
  }
  if (method.queue == reply_queue) return consume_replies(method, tag);
  if (const std::uint64_t most = session_.loop.settings.consumers_max; session_.consumer_count >= most) {
    return Error{ErrorCode::NotAllowed, fmt::format("reached maximum ({}) of consumers per connection", most)};
  }

  const auto name = queue_name_or_latest(method.queue);
  WARREN_TRY(name);
  WARREN_TRY(permit(Right::Read, Resource::Queue, *name));
  const Consumer consumer{{.tag = tag,
                           .ack_required = !method.no_ack,
                           .exclusive = method.exclusive,
                           .prefetch = prefetch_,
                           .arguments = method.arguments}};
  return with_queue(*name, ShardUse::Consume, [this, consumer, no_wait = method.no_wait](const QueuePtr& queue) {
    return after_own_publishes(queue->id,
                               [this, queue, consumer, no_wait] { return consume(queue, consumer, no_wait); });
  });
}

// A queue starts and cancels consumers at once, but delivers, expires and drops a message only when it has committed.
// A count waits for that, so that what this channel published earlier meets the consumers that there were then.
Result<> Channel::after_own_publishes(QueueId queue, const std::function<Result<>()>& then) {
  if (publishes_.unanswered() == 0) return then();
  gateway_.count(client_, queue, await<QueueCounts>([then](const Result<QueueCounts>&) { return then(); }));
  return {};
}

Result<> Channel::consume(const QueuePtr& queue, Consumer consumer, bool no_wait) {
  auto options = options_from(*queue, consumer.arguments);
  WARREN_TRY(options);
  options->exclusive = consumer.exclusive;
  consumer.queue = queue->id;
  consumer.queue_name = queue->name;
  consumer.window_bytes = window_bytes_after(session_.consumer_count++);

  const auto answer = [this, queue, tag = consumer.tag, no_wait](const Result<>& started) {
    return started ? reply(BasicConsumeOk{tag}, no_wait) : queue_error(*queue, started.error());
  };
  consumers_.start(client_, std::move(consumer), *options, pace(), await<void>(answer));
  return {};
}

Result<> Channel::consume_replies(const BasicConsume& method, const std::string& tag) {
  if (reply_consumer_) return Error{ErrorCode::PreconditionFailed, "reply consumer already set"};
  if (!method.no_ack) return Error{ErrorCode::PreconditionFailed, "reply consumer cannot acknowledge"};
  // Not from the loop's generator, whose state a client could work out from the names that it is given.
  const std::string key = text::to_base64_url(crypto::random_bytes(16));
  const std::string name = make_reply_name(gateway_.reply_address(client_), key);
  reply_consumer_ = std::make_unique<ReplyConsumer>(session_.loop.census, tag, name);
  return reply(BasicConsumeOk{tag}, method.no_wait);
}

Result<> Channel::on(const BasicCancel& method) {
  if (reply_consumer_ && reply_consumer_->tag == method.consumer_tag) reply_consumer_.reset();
  const ConsumerId id = consumers_.find(method.consumer_tag);
  if (!id) return reply(BasicCancelOk{method.consumer_tag}, method.no_wait);

  const auto answer = [this, id, tag = std::string(method.consumer_tag), no_wait = method.no_wait](const Result<>&) {
    forget_consumer(id);
    return reply(BasicCancelOk{tag}, no_wait);
  };
  return after_own_publishes(consumers_.find(id)->queue, [this, id, answer] {
    if (!consumers_.find(id)) return answer({});
    gateway_.cancel(id, await<void>(answer));
    return Result<>();
  });
}

Result<> Channel::on(const BasicGet& method) {
  const auto name = queue_name_or_latest(method.queue);
  WARREN_TRY(name);
  WARREN_TRY(permit(Right::Read, Resource::Queue, *name));
  if (!method.no_ack && held_from_gets_ >= session_.loop.settings.unacknowledged_max) {
    return Error{ErrorCode::PreconditionFailed,
                 fmt::format("this channel has fetched {} messages without acknowledging them", held_from_gets_)};
  }

  return with_queue(*name, ShardUse::Get, [this, no_ack = method.no_ack](const QueuePtr& queue) -> Result<> {
    const auto answer = [this, queue, no_ack](Result<Fetched> fetched) -> Result<> {
      if (!fetched) return queue_error(*queue, fetched.error());
      answer_get(*queue, *fetched, no_ack);
      return {};
    };
    gateway_.get(client_, queue->id, await<Fetched>(answer));
    return {};
  });
}

void Channel::answer_get(const Queue& queue, Fetched& fetched, bool no_ack) {
  if (!fetched.delivery) {
    ++counters_.fetched_empty;
    return session_.output.send(number_, BasicGetEmpty{});
  }
  Delivery& delivery = *fetched.delivery;
  // RabbitMQ's quorum queues count from zero for a get, and from one for a consumer.
  if (queue.type == QueueType::Quorum && delivery.delivery_count == 0) show_count(delivery);
  const Envelope content = content_of(delivery);
  const BasicGetOk method{++last_tag_, delivery.redelivered, content.exchange, content.routing_key,
                          clamp_count(fetched.ready)};
  session_.output.send(number_, method, content);
  ++(no_ack ? counters_.fetched_no_ack : counters_.fetched);
  if (delivery.redelivered) ++counters_.redelivered;
  if (no_ack) return gateway_.settle(queue.id, delivery.id, Disposition::Acknowledge);

  ++held_from_gets_;
  deliveries_.add({last_tag_, queue.id, delivery.id, {}, session_.loop.executor.now()});
  watch_acknowledgements();
}

Reception Channel::on_deliveries(QueueId queue, ConsumerId id, std::span<Delivery> deliveries) {
  const Consumer* consumer = consumers_.find(id);
  if (!consumer) return Reception::Declined;

  const TimePoint now = session_.loop.executor.now();
  consumers_.on_delivered(id, cost_of(deliveries));
  for (Delivery& delivery : deliveries) {
    session_.output.deliver(number_, consumer->tag, ++last_tag_, delivery.redelivered, content_of(delivery));
    if (delivery.redelivered) ++counters_.redelivered;
    if (consumer->ack_required) deliveries_.add({last_tag_, queue, delivery.id, id, now});
  }
  (consumer->ack_required ? counters_.delivered : counters_.delivered_no_ack) += deliveries.size();
  watch_acknowledgements();
  wake();
  return consumer->ack_required ? Reception::Held : Reception::Consumed;
}

void Channel::on_reply(const Bytes& payload) {
  const Envelope content = Envelope::of(payload);
  if (phase_ != Phase::Open || !reply_consumer_ || content.routing_key != reply_consumer_->name) return;
  if (session_.output.flooded()) return;  // Replies have no queue to wait in, and no credit.
  ++counters_.delivered_no_ack;
  const BasicDeliver method{reply_consumer_->tag, ++last_tag_, false, content.exchange, content.routing_key};
  session_.output.send(number_, method, content);
  wake();
}

void Channel::on_cancelled(ConsumerId id) {
  const Consumer* consumer = consumers_.find(id);
  if (!consumer) return;
  if (session_.traits.hears_cancel) session_.output.send(number_, BasicCancel{consumer->tag, true});
  forget_consumer(id);
  wake();
}

void Channel::forget_consumer(ConsumerId id) {
  if (consumers_.find(id)) --session_.consumer_count;
  consumers_.erase(id);
}

void Channel::on_waiting(ConsumerId id) {
  consumers_.on_waiting(id);
  wake();
}

void Channel::on_credit_returned(ConsumerId id, std::int64_t messages) {
  consumers_.on_credit_returned(id, messages);
  wake();
}

void Channel::grant_credit() { consumers_.grant(pace()); }

// A channel that finds its client behind is woken when it has caught up.
Consumers::Pace Channel::pace() {
  if (session_.output.keeping_up()) return Consumers::Pace::KeepingUp;
  session_.awaits_drain = true;
  return Consumers::Pace::Behind;
}

}  // namespace warren::server::amqp
