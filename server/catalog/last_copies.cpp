#include "server/catalog/last_copies.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "server/catalog/checks.hpp"

namespace warren::server {

std::vector<QueuePtr> last_copies(const Catalog& catalog, const std::vector<NodeId>& leaving) {
  std::set<NodeId> staying;
  for (const cluster::Member& holder : catalog.holders()) staying.insert(holder.id);
  for (const NodeId node : leaving) staying.erase(node);

  std::vector<QueuePtr> endangered;
  for (const auto& [id, queue] : catalog.queues) {
    if (!queue->durable || queue->owner) continue;
    const std::vector<NodeId> complete = complete_copies(queue->placement);
    // An eligible copy does not stand in for one that is in sync, whose next confirm would end its eligibility.
    const bool in_sync = queue->placement.in_sync_on(leaving.back()) != nullptr;
    const bool elsewhere = std::ranges::any_of(complete, [&](NodeId node) {
      return staying.contains(node) && !(in_sync && queue->placement.eligible_on(node));
    });
    // With no complete copy, any other may have what the damaged ones lack.
    const bool needed =
        complete.empty() ? queue->placement.includes(leaving.back()) : std::ranges::count(complete, leaving.back()) > 0;
    const bool unchecked = queue->placement.includes(leaving.back()) && queue->placement.unchecked_on(leaving.back());
    if ((!elsewhere && needed) || unchecked) endangered.push_back(queue);
  }
  return endangered;
}

Result<> check_no_last_copies(const Catalog& catalog, const std::vector<NodeId>& leaving) {
  const std::vector<QueuePtr> endangered = last_copies(catalog, leaving);
  if (endangered.empty()) return {};
  return Error{ErrorCode::PreconditionFailed,
               fmt::format("{} has the last complete copy of {}{}. {}, or accept the loss of those messages.",
                           catalog.node_name(leaving.back()),
                           describe(Resource::Queue, endangered.front()->vhost, endangered.front()->name),
                           endangered.size() > 1 ? fmt::format(" and of {} more", endangered.size() - 1) : "",
                           catalog.member(leaving.back()) ? "Drain it first" : "Start the node on that directory")};
}

std::vector<NodeId> complete_copies(const cluster::Placement& placement) {
  std::vector<NodeId> nodes;
  for (const cluster::InSyncReplica& replica : placement.in_sync) {
    if (!replica.lost) nodes.push_back(replica.node);
  }
  for (const cluster::InSyncReplica& replica : placement.eligible) nodes.push_back(replica.node);
  return nodes;
}

}  // namespace warren::server
