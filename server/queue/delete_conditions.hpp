// The rule for deleting a queue only if it is empty or unused. Its master applies it, and so does a preview.
#pragma once

#include "base/result.hpp"
#include "server/catalog/checks.hpp"
#include "server/catalog/queue.hpp"
#include "server/queue/gateway.hpp"

namespace warren::server {

struct QueueUse {
  bool has_undelivered = false;  // Unacknowledged deliveries do not keep a queue from counting as empty.
  bool has_consumers = false;
};

inline Result<> check_delete_conditions(const Queue& queue, DeleteConditions conditions, QueueUse use) {
  const auto refusal = [&](const char* why) {
    return Error{ErrorCode::PreconditionFailed, describe(Resource::Queue, queue.vhost, queue.name) + why};
  };
  if (conditions.if_empty && use.has_undelivered) return refusal(" not empty");
  if (conditions.if_unused && use.has_consumers) return refusal(" in use");
  return {};
}

}  // namespace warren::server
