#include "server/queue/forwarding/move_rules.hpp"

#include <fmt/core.h>

#include "server/catalog/catalog.hpp"
#include "server/catalog/checks.hpp"
#include "server/catalog/route.hpp"
#include "server/message/octets.hpp"
#include "server/message/properties.hpp"

namespace warren::server {
namespace {

Properties properties_of(const Envelope& envelope) { return Properties::of(envelope.properties); }

std::optional<FieldValue> header_of(const Envelope& envelope, std::string_view name) {
  return find_encoded_field(properties_of(envelope).headers.value_or(""), name);
}

// A filter comes from a URL, so it names a value by its text.
std::optional<std::string> text_of(const FieldValue* value) {
  if (!value) return std::nullopt;
  if (const std::string* text = value->as_text()) return *text;
  if (const auto flag = value->as_boolean()) return *flag ? "true" : "false";
  if (const auto number = value->as_integer()) return std::to_string(*number);
  if (const auto* number = std::get_if<double>(&value->value)) return fmt::format("{}", *number);
  return std::nullopt;
}

// Empty if it has never been dead-lettered.
FieldTable latest_death(const Envelope& envelope) {
  const auto header = header_of(envelope, "x-death");
  const FieldArray* deaths = header ? header->as_array() : nullptr;
  const FieldTable* latest = deaths && !deaths->empty() ? deaths->front().as_table() : nullptr;
  return latest ? *latest : FieldTable{};
}

Result<RoutedMessage> to_queue(const Catalog& catalog, const MoveJob& job, std::string_view name, Bytes payload) {
  const QueuePtr queue = catalog.queue(job.vhost, name);
  if (!queue) return not_found(Resource::Queue, job.vhost, name);
  return RoutedMessage{std::move(payload), {queue->id}};
}

// The message goes back to the queue that it died in, with the exchange and routing key that it had there.
// Dead-lettering has removed its expiration.
Result<RoutedMessage> to_origin(const Catalog& catalog, const MoveJob& job, const Bytes& payload) {
  Envelope envelope = Envelope::of(payload);
  const FieldTable death = latest_death(envelope);
  const auto queue = text_of(find_field(death, "queue"));
  if (!queue) return Error{ErrorCode::PreconditionFailed, "a message has no origin: it was never dead-lettered"};

  const auto exchange = text_of(find_field(death, "exchange"));
  const FieldValue* keys = find_field(death, "routing-keys");
  const bool has_key = keys && keys->as_array() && !keys->as_array()->empty();
  const auto key = has_key ? text_of(&keys->as_array()->front()) : std::nullopt;
  if (exchange) envelope.exchange = std::string_view(*exchange).substr(0, short_string_max_bytes);
  if (key) envelope.routing_key = std::string_view(*key).substr(0, short_string_max_bytes);
  return to_queue(catalog, job, *queue, envelope.pack());
}

Result<RoutedMessage> to_exchange(const Catalog& catalog, const MoveJob& job, const Bytes& payload) {
  Envelope envelope = Envelope::of(payload);
  envelope.exchange = job.target_name;
  if (job.routing_key) envelope.routing_key = *job.routing_key;
  Routable routable({&envelope.routing_key, 1}, envelope.properties);
  RoutedMessage routed{envelope.pack()};
  route(catalog, job.vhost, job.target_name, routable, routed.targets);
  if (!routed.targets.empty()) return routed;
  return Error{ErrorCode::NotFound,
               fmt::format("a message with the routing key '{}' is unroutable: exchange '{}' sends it to no queue",
                           envelope.routing_key, job.target_name)};
}

}  // namespace

bool matches_filter(const MessageFilter& filter, const Bytes& payload) {
  const Envelope envelope = Envelope::of(payload);
  if (filter.routing_key && envelope.routing_key != *filter.routing_key) return false;
  if (filter.header_name) {
    const auto header = header_of(envelope, *filter.header_name);
    if (!header || (filter.header_value && text_of(&*header) != filter.header_value)) return false;
  }
  return !filter.death_reason || text_of(find_field(latest_death(envelope), "reason")) == filter.death_reason;
}

Publication republished(const cluster::Message& message, Bytes payload) {
  // The stored priority was capped at this queue's maximum. The target has a maximum of its own, so the property is
  // read again.
  const std::uint8_t priority = properties_of(Envelope::of(payload)).priority.value_or(0);
  return {std::move(payload), message.body_bytes, priority, message.persistent};
}

Result<RoutedMessage> route_move(const Catalog& catalog, const MoveJob& job, const Bytes& payload) {
  if (job.target == MoveJob::Target::Queue) return to_queue(catalog, job, job.target_name, payload);
  if (job.target == MoveJob::Target::OriginalQueue) return to_origin(catalog, job, payload);
  return to_exchange(catalog, job, payload);
}

}  // namespace warren::server
