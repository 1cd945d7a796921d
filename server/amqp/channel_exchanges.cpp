// A channel's methods for exchanges and bindings.
#include "server/amqp/channel.hpp"
#include "server/catalog/checks.hpp"
#include "server/catalog/metadata.hpp"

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

template <class Answer, class Change>
Result<> Channel::change_catalog(Change change, bool no_wait) {
  Loop& loop = session_.loop;
  const Precheck known = precheck(*loop.metadata.read(), change);
  WARREN_TRY(known);
  if (known->has_value()) return reply(Answer{}, no_wait);

  const auto answer = [this, no_wait](const Result<Outcome>& outcome) -> Result<> {
    WARREN_TRY(outcome);
    return reply(Answer{}, no_wait);
  };
  loop.metadata.submit(std::move(change), loop.executor, await<Outcome>(answer));
  return {};
}

template <class Change, class Answer>
Result<> Channel::change_binding(Binding binding, bool no_wait) {
  WARREN_TRY(permit(Right::Write, binding.destination_type, binding.destination));
  WARREN_TRY(check_not_default_exchange(binding.source));
  if (binding.destination_type == Resource::Exchange) WARREN_TRY(check_not_default_exchange(binding.destination));
  WARREN_TRY(permit(Right::Read, Resource::Exchange, binding.source));
  WARREN_TRY(check_topic_access(*session_.loop.metadata.read(), session_.user, session_.vhost, Right::Read,
                                binding.source, binding.routing_key));
  return change_catalog<Answer>(Change{session_.vhost, std::move(binding), session_.reference}, no_wait);
}

Result<> Channel::on(const ExchangeDeclare& method) {
  const std::string name = without_line_breaks(method.exchange);
  WARREN_TRY(check_not_default_exchange(name));
  const bool exists = session_.loop.metadata.read()->exchange(session_.vhost, name) != nullptr;
  if (method.passive) {
    return exists ? reply(ExchangeDeclareOk{}, method.no_wait) : not_found(Resource::Exchange, session_.vhost, name);
  }

  WARREN_TRY(permit(Right::Configure, Resource::Exchange, name));
  const FieldValue* alternate = find_field(method.arguments, "alternate-exchange");
  if (!exists && alternate && alternate->as_text()) {
    WARREN_TRY(permit(Right::Read, Resource::Exchange, name));
    WARREN_TRY(permit(Right::Write, Resource::Exchange, *alternate->as_text()));
  }
  return change_catalog<ExchangeDeclareOk>(
      DeclareExchange{session_.vhost, name, std::string(method.type), method.durable, method.auto_delete,
                      method.internal, method.arguments},
      method.no_wait);
}

Result<> Channel::on(const ExchangeDelete& method) {
  const std::string name = without_line_breaks(method.exchange);
  WARREN_TRY(check_not_default_exchange(name));
  WARREN_TRY(permit(Right::Configure, Resource::Exchange, name));
  return change_catalog<ExchangeDeleteOk>(DeleteExchange{session_.vhost, name, method.if_unused}, method.no_wait);
}

Result<> Channel::on(const ExchangeBind& method) {
  return change_binding<Bind, ExchangeBindOk>(exchange_binding(method), method.no_wait);
}

Result<> Channel::on(const ExchangeUnbind& method) {
  return change_binding<Unbind, ExchangeUnbindOk>(exchange_binding(method), method.no_wait);
}

Result<> Channel::on(const QueueBind& method) {
  const auto queue = queue_name_or_latest(method.queue);
  WARREN_TRY(queue);
  return change_binding<Bind, QueueBindOk>(queue_binding(method, *queue), method.no_wait);
}

Result<> Channel::on(const QueueUnbind& method) {
  const auto queue = queue_name_or_latest(method.queue);
  WARREN_TRY(queue);
  return change_binding<Unbind, QueueUnbindOk>(queue_binding(method, *queue), false);
}

}  // namespace warren::server::amqp
