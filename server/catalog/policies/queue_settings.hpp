// What a queue's arguments and the definition of its policies come to, with RabbitMQ's precedence.
#pragma once

#include <cstdint>
#include <optional>

#include "server/catalog/queue.hpp"

namespace warren::server {

// Both have been validated.
QueueSettings settings_for(const Queue& queue, const FieldTable& definition);

// One that is null or negative is no limit.
std::optional<std::int64_t> lower_limit(const FieldValue* a, const FieldValue* b);

}  // namespace warren::server
