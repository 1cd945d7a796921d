// From an exchange to the queues that a message reaches.
#pragma once

#include <string_view>
#include <vector>

#include "base/ids.hpp"
#include "server/catalog/catalog.hpp"
#include "server/routing/matcher.hpp"

namespace warren::server {

// Replaces `queues` with distinct ids, in rising order, following bindings between exchanges and alternate exchanges.
// A delayed exchange sends a message with a delay to its own queue alone. A missing exchange reaches none.
// If message.routed_by_keys_alone() afterwards, the result holds for these keys
// until Metadata::version() changes.
void route(const Catalog& catalog, std::string_view vhost, std::string_view exchange, Routable& message,
           std::vector<QueueId>& queues);

}  // namespace warren::server
