// The cluster's history, as the API shows it.
#pragma once

#include "web/route.hpp"

namespace warren::web {

Result<> list_events(Context& context, const Request& request, Reply reply);

}  // namespace warren::web
