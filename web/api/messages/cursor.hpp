// A place in a queue, as text. It is a message's id, so it stays good while messages come and go, and through a
// failover.
#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"
#include "cluster/storage/message.hpp"

namespace warren::web {

std::string cursor_at(cluster::MessageId id);

// An empty one is the start of the queue.
Result<cluster::MessageId> parse_cursor(std::string_view cursor);

}  // namespace warren::web
