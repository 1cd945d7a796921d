// A channel's methods for consuming, getting and acknowledging, and the frames that carry messages to the client.
#include <fmt/core.h>

#include <string>
#include <utility>

#include "server/amqp/channel/channel.hpp"

namespace warren::server::amqp {
namespace {

Disposition disposition_for(bool requeue) { return requeue ? Disposition::Requeue : Disposition::Reject; }

}  // namespace

Result<> Channel::on(const BasicQos& method) {
  if (method.prefetch_bytes != 0) {
    return Error{ErrorCode::NotImplemented, fmt::format("prefetch_size!=0 ({})", method.prefetch_bytes)};
  }
  session::Subscriber& subscriber = session_channel_.subscriber();
  if (method.global) {
    subscriber.set_shared_prefetch(method.prefetch_count);
  } else {
    subscriber.set_prefetch(method.prefetch_count);
    subscriber.set_shared_prefetch(0);  // As in RabbitMQ: to have both limits, a client sets the shared one last.
    if (connection_.traits.resizes_prefetch) subscriber.apply_prefetch_to_running_consumers();
  }
  send(BasicQosOk{});
  return {};
}

Result<> Channel::on(const BasicConsume& method) {
  auto queue = queue_name_or_latest(method.queue);
  WARREN_TRY(queue);
  return session_channel_.subscriber().consume(
      {.queue = *std::move(queue),
       .tag = std::string(method.consumer_tag),
       .ack_required = !method.no_ack,
       .exclusive = method.exclusive,
       .arguments = method.arguments},
      [this, no_wait = method.no_wait](const std::string& tag) { send(BasicConsumeOk{tag}, no_wait); });
}

Result<> Channel::on(const BasicCancel& method) {
  return session_channel_.subscriber().cancel(
      method.consumer_tag,
      [this, tag = std::string(method.consumer_tag), no_wait = method.no_wait] { send(BasicCancelOk{tag}, no_wait); });
}

Result<> Channel::on(const BasicGet& method) {
  const auto queue = queue_name_or_latest(method.queue);
  WARREN_TRY(queue);
  return session_channel_.subscriber().get(*queue, !method.no_ack,
                                           [this](const session::GetResult& result) { answer_get(result); });
}

void Channel::answer_get(const session::GetResult& result) {
  if (!result.fetched.delivery) return send(BasicGetEmpty{});
  const Delivery& delivery = *result.fetched.delivery;
  const Envelope message = Envelope::of(delivery.payload);
  const BasicGetOk method{result.tag, delivery.redelivered, message.exchange, message.routing_key,
                          clamp_count(result.fetched.ready)};
  connection_.output.send(number_, method, message);
}

void Channel::on_deliveries(const session::Consumer& consumer, std::uint64_t first_tag,
                            std::span<Delivery> deliveries) {
  std::uint64_t tag = first_tag;
  for (const Delivery& delivery : deliveries) {
    connection_.output.deliver(number_, consumer.tag, tag++, delivery.redelivered, Envelope::of(delivery.payload));
  }
}

bool Channel::on_direct_reply(std::string_view consumer_tag, std::uint64_t tag, const Envelope& message) {
  if (connection_.output.flooded()) return false;
  const BasicDeliver method{consumer_tag, tag, false, message.exchange, message.routing_key};
  connection_.output.send(number_, method, message);
  return true;
}

void Channel::on_cancelled(const session::Consumer& consumer) {
  if (connection_.traits.supports_cancel) send(BasicCancel{consumer.tag, true});
}

// A channel that finds its client behind is woken when it has caught up.
bool Channel::client_keeps_up() {
  if (connection_.output.keeping_up()) return true;
  connection_.awaits_drain = true;
  return false;
}

Result<> Channel::on(const BasicAck& method) {
  return session_channel_.settle(method.delivery_tag, method.multiple, Disposition::Acknowledge);
}

Result<> Channel::on(const BasicNack& method) {
  return session_channel_.settle(method.delivery_tag, method.multiple, disposition_for(method.requeue));
}

Result<> Channel::on(const BasicReject& method) {
  return session_channel_.settle(method.delivery_tag, false, disposition_for(method.requeue));
}

Result<> Channel::on(const BasicRecover& method) {
  WARREN_TRY(on(BasicRecoverAsync{method.requeue}));
  send(BasicRecoverOk{});
  return {};
}

Result<> Channel::on(const BasicRecoverAsync& method) {
  if (!method.requeue) return Error{ErrorCode::NotImplemented, "requeue=false"};
  session_channel_.subscriber().requeue_all();
  return {};
}

void Channel::on_acknowledgement_timeout(const Error& error) {
  method_ = 0;  // No method caused it.
  on_error(error);
}

}  // namespace warren::server::amqp
