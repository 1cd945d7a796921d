// A channel's methods for exchanges, queues and bindings.
#include <string>
#include <utility>

#include "server/amqp/channel/channel.hpp"
#include "server/catalog/line_breaks.hpp"

namespace warren::server::amqp {
namespace {

// A binding that leaves out both the queue and the key takes the queue's name for its key.
template <class Method>
Binding queue_binding(const Method& method, const std::string& queue) {
  const bool unnamed = method.queue.empty() && method.routing_key.empty();
  return {without_line_breaks(method.exchange), Resource::Queue, queue,
          unnamed ? queue : std::string(method.routing_key), method.arguments};
}

template <class Method>
Binding exchange_binding(const Method& method) {
  return {without_line_breaks(method.source), Resource::Exchange, without_line_breaks(method.destination),
          std::string(method.routing_key), method.arguments};
}

}  // namespace

Result<> Channel::on(const ExchangeDeclare& method) {
  std::string name = without_line_breaks(method.exchange);
  if (method.passive) {
    WARREN_TRY(session_channel_.check_exchange_exists(name));
    send(ExchangeDeclareOk{}, method.no_wait);
    return {};
  }
  return session_channel_.change_topology(DeclareExchange{.name = std::move(name),
                                                          .type = std::string(method.type),
                                                          .durable = method.durable,
                                                          .auto_delete = method.auto_delete,
                                                          .internal = method.internal,
                                                          .arguments = method.arguments},
                                          replying<ExchangeDeclareOk>(method.no_wait));
}

Result<> Channel::on(const ExchangeDelete& method) {
  return session_channel_.change_topology(
      DeleteExchange{.name = without_line_breaks(method.exchange), .if_unused = method.if_unused},
      replying<ExchangeDeleteOk>(method.no_wait));
}

Result<> Channel::on(const ExchangeBind& method) {
  return session_channel_.change_topology(Bind{.binding = exchange_binding(method)},
                                          replying<ExchangeBindOk>(method.no_wait));
}

Result<> Channel::on(const ExchangeUnbind& method) {
  return session_channel_.change_topology(Unbind{.binding = exchange_binding(method)},
                                          replying<ExchangeUnbindOk>(method.no_wait));
}

Result<> Channel::on(const QueueBind& method) {
  const auto queue = queue_name_or_latest(method.queue);
  WARREN_TRY(queue);
  return session_channel_.change_topology(Bind{.binding = queue_binding(method, *queue)},
                                          replying<QueueBindOk>(method.no_wait));
}

Result<> Channel::on(const QueueUnbind& method) {
  const auto queue = queue_name_or_latest(method.queue);
  WARREN_TRY(queue);
  return session_channel_.change_topology(Unbind{.binding = queue_binding(method, *queue)}, replying<QueueUnbindOk>());
}

Result<> Channel::on(const QueueDeclare& method) {
  const auto answer = [this, no_wait = method.no_wait](const session::QueueStatus& queue) {
    latest_queue_ = queue.name;
    send(QueueDeclareOk{queue.name, clamp_count(queue.counts.ready), clamp_count(queue.counts.consumers)}, no_wait);
  };
  std::string name = without_line_breaks(method.queue);
  if (method.passive) return session_channel_.queues().inspect(name, answer);
  return session_channel_.queues().declare({.name = std::move(name),
                                            .durable = method.durable,
                                            .auto_delete = method.auto_delete,
                                            .exclusive = method.exclusive,
                                            .arguments = method.arguments},
                                           answer);
}

Result<> Channel::on(const QueuePurge& method) {
  const auto name = queue_name_or_latest(method.queue);
  WARREN_TRY(name);
  return session_channel_.queues().purge(*name, [this, no_wait = method.no_wait](std::uint64_t count) {
    send(QueuePurgeOk{clamp_count(count)}, no_wait);
  });
}

Result<> Channel::on(const QueueDelete& method) {
  const auto name = queue_name_or_latest(method.queue);
  WARREN_TRY(name);
  const auto answer = [this, no_wait = method.no_wait](std::uint64_t count) {
    send(QueueDeleteOk{clamp_count(count)}, no_wait);
  };
  return session_channel_.queues().remove(*name, {method.if_unused, method.if_empty}, answer);
}

Result<std::string> Channel::queue_name_or_latest(std::string_view name) const {
  if (!name.empty()) return without_line_breaks(name);
  if (latest_queue_.empty()) return Error{ErrorCode::NotFound, "no previously declared queue"};
  return latest_queue_;
}

}  // namespace warren::server::amqp
