// Which node should run each bridge, as a pure function.
#pragma once

#include "cluster/placement/roster.hpp"
#include "server/bridges/settings/definitions.hpp"
#include "server/catalog/commands.hpp"

namespace warren::server::bridges {

// A bridge stays where it is for as long as that process is usable and is not being drained, since a move interrupts
// it. Otherwise it goes to the master of its local queue, or else to the node that has the fewest. A long list of
// changes is cut off, to be continued by the next call.
PlaceBridges plan_placements(const Catalog& catalog, const Definitions& definitions, const cluster::Roster& roster);

}  // namespace warren::server::bridges
