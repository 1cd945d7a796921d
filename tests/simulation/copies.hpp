// Verbs for the scenarios about damaged, reverted and absent copies.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "tests/simulation/harness/disk_reader.hpp"
#include "tests/simulation/harness/simulated_cluster.hpp"

namespace warren::test {

// A queue led by n1 and mirrored on n2, so that n3 makes a majority with either.
inline QueueId declare_two_copies(SimulatedCluster& cluster, std::string_view more_policy = "") {
  return cluster.declare_mirrored("orders",
                                  fmt::format(R"({{"ha-mode": "nodes", "ha-params": ["n1", "n2"]{}}})", more_policy));
}

inline void cut_all_power(SimulatedCluster& cluster) {
  for (SimulatedNode& node : cluster.nodes()) node.cut_power();
}

inline void start_nodes(SimulatedCluster& cluster, const Names& names) {
  for (const std::string& name : names) cluster[name].start();
  cluster.run_until_serving();
}

inline void remove_journal(SimulatedNode& node) {
  for (const std::string& path : node.disk().paths()) {
    if (path.starts_with("messages/journal")) node.disk().remove(path);
  }
}

// Enough that the first of them have left the journal and the cache for a segment.
inline Bodies long_backlog() { return numbered("order", 300, 200); }

inline void check_waits(SimulatedCluster& cluster, QueueId queue) {
  cluster.run_for(5s);
  for (const SimulatedNode& node : cluster.nodes()) CHECK_FALSE((node.running() && node.report(queue)));
}

inline bool has_event(SimulatedCluster& cluster, std::string_view action) {
  const server::CatalogGuard catalog = cluster.any_serving().metadata().read();
  return std::ranges::count(catalog->history.newest_first(), action, &server::Event::action) > 0;
}

inline Result<> force_promotion(SimulatedCluster& cluster, QueueId queue) {
  const server::Operations operations = cluster.any_serving().operations();
  return cluster.await([&](auto done) { operations.force_promotion(queue, {}, server::OnLoss::Accept, done); });
}

}  // namespace warren::test
