// What other routes need of parameters.
#pragma once

#include "web/context.hpp"
#include "web/reply.hpp"
#include "web/request.hpp"

namespace warren::web {

// Answers with the one that the path's {component}, {vhost} and {name} select.
Result<> show_parameter(Context& context, const Request& request, Reply reply);

}  // namespace warren::web
