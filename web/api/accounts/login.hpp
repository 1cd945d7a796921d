// Logging in to the console and out of it.
#pragma once

#include "web/context.hpp"

namespace warren::web {

// Makes this node hear of logouts on the others.
void serve_logouts(Context& context);

}  // namespace warren::web
