// What a queue's master would do with a request, for the handlers to call in its place while Context::rehearsal is set.
// The answers come from the statistics. Each function either fails, or notes the effect and leaves the reply to the
// caller.
#pragma once

#include <cstddef>
#include <string>

#include "server/message/submission.hpp"
#include "server/preview/change.hpp"
#include "server/queue/gateway.hpp"
#include "web/context.hpp"

namespace warren::web {

Result<> rehearse_removal(Context& context, const server::Queue& queue, server::DirectActions::Removal removal);

// This only checks the conditions. The deletion itself is a command, and is submitted as usual.
Result<> rehearse_conditions(const Context& context, const server::Queue& queue, server::DeleteConditions conditions);

// Gives the number of queues that the message would go to.
Result<std::size_t> rehearse_publish(Context& context, const Request& request, const server::Submission& message);

}  // namespace warren::web
