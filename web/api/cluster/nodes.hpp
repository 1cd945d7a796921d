// The cluster's members, as other resources refer to them.
#pragma once

#include <string_view>

#include "base/ids.hpp"
#include "web/context.hpp"

namespace warren::web {

// For a name in a body or a query, so an unknown one is Invalid.
Result<NodeId> node_named(Context& context, std::string_view name);

// {node, resource} for each alarm on a node that is answering.
Json alarms_in_effect(Context& context);

}  // namespace warren::web
