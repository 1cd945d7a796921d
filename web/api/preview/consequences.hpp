// What goes into a rehearsal from the node's statistics, and what comes out of it as JSON.
#pragma once

#include <vector>

#include "server/preview/change.hpp"
#include "server/preview/consequence.hpp"
#include "web/context.hpp"

namespace warren::web {

server::QueueReading read_queue(const Context& context, const server::Queue& queue);

// It lists no clients, and must not outlive `context`.
server::Circumstances circumstances_of(const Context& context, const Request& request);

// {consequences, summary}
Json describe_consequences(const std::vector<server::Consequence>& consequences);

}  // namespace warren::web
