// Where each queue's copies will be once the cluster has caught up with a change. It asks the real planner for one step
// after another, and takes it that every master does its part.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cluster/placement/roster.hpp"
#include "server/preview/change.hpp"

namespace warren::server {

struct Forecast {
  cluster::Placement placement;
  std::vector<NodeId> holders;  // The members that have a copy, in order of name.
  bool has_master = false;
  bool promoted_with_loss = false;
  bool deleted = false;
};

// Comparing the two keeps a change from being blamed for what is under way already.
struct Outlook {
  Forecast otherwise;
  Forecast changed;
};

// Only for the queues that outlast the change, and whose placement it may affect.
using Outlooks = std::map<QueueId, Outlook>;
Outlooks forecast_placements(const Change& change);

// The members as the planner will weigh them in a little while, if those that are down stay down.
cluster::Roster roster_of(const Catalog& catalog, const cluster::ClusterView& view);

std::vector<NodeId> holders_of(const cluster::Placement& placement, const Catalog& catalog);

// The names of the nodes in `nodes` that `others` lacks.
std::vector<std::string> names_not_in(const std::vector<NodeId>& nodes, const std::vector<NodeId>& others,
                                      const Catalog& catalog);

}  // namespace warren::server
