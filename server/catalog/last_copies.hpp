// Finds the queues whose messages would be lost if certain members were removed.
#pragma once

#include <vector>

#include "server/catalog/catalog.hpp"

namespace warren::server {

// The nodes, up or down, that have every confirmed message of a durable queue.
std::vector<NodeId> complete_copies(const cluster::Placement& placement);

// The durable queues of which the last node in `leaving` has a complete copy, and no node that stays has one.
std::vector<QueuePtr> last_copies(const Catalog& catalog, const std::vector<NodeId>& leaving);

// PreconditionFailed if there are any. It is deterministic, so it can run when the removal is applied from the log. Two
// concurrent removals therefore cannot each rely on the other's copy.
Result<> check_no_last_copies(const Catalog& catalog, const std::vector<NodeId>& leaving);

}  // namespace warren::server
