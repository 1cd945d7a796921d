// The settings that result from a queue's arguments and its policies' definition, with RabbitMQ's precedence.
#pragma once

#include <cstdint>
#include <optional>

#include "server/catalog/queue.hpp"

namespace warren::server {

// The arguments and the definition must have been validated.
QueueSettings settings_for(const Queue& queue, const FieldTable& definition);

// The lower of two limits. A null or negative one means no limit.
std::optional<std::int64_t> lower_limit(const FieldValue* a, const FieldValue* b);

// Nothing unless the value is a positive whole number. Neither RabbitMQ nor release 0.1 checks the argument
// x-consumer-timeout, so a queue may carry any value.
std::optional<Milliseconds> consumer_timeout_in(const FieldValue* value);

}  // namespace warren::server
