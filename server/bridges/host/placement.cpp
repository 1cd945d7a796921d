#include "server/bridges/host/placement.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace warren::server::bridges {

PlaceBridges plan_placements(const Catalog& catalog, const Definitions& definitions, const cluster::Roster& roster) {
  PlaceBridges plan;
  std::map<NodeId, std::size_t> loads;
  for (const auto& [key, placement] : catalog.bridges) {
    if (definitions.contains(key)) {
      ++loads[placement.node];
    } else if (plan.changes.size() < steps_per_part) {
      plan.changes.push_back({key, placement.epoch});
    }
  }

  for (const auto& [key, definition] : definitions) {
    if (plan.changes.size() == steps_per_part) break;
    const auto found = catalog.bridges.find(key);
    const BridgePlacement placed = found == catalog.bridges.end() ? BridgePlacement{} : found->second;
    const auto has_it = [&](const cluster::Candidate& node) {
      return node.id == placed.node && node.boot == placed.boot;
    };
    const QueuePtr queue = catalog.queue(definition.local_queue);
    const auto best = std::ranges::min_element(roster.all(), {}, [&](const cluster::Candidate& node) {
      const bool is_master = queue && queue->placement.master == node.id;
      return std::tuple(!node.usable(), node.draining, !has_it(node), !is_master, loads[node.id]);
    });
    if (best == roster.all().end() || !best->usable() || has_it(*best)) continue;
    ++loads[best->id];
    plan.changes.push_back({key, placed.epoch, best->id, best->boot});
  }
  return plan;
}

}  // namespace warren::server::bridges
