// A queue as the API shows it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/catalog/catalog.hpp"
#include "server/stats/safety.hpp"
#include "server/stats/statistics.hpp"
#include "web/context.hpp"

namespace warren::web {

// For one answer: it holds the cluster's view of one moment.
class QueueDescriber {
 public:
  explicit QueueDescriber(Context& context);

  Json describe(const server::Queue& queue) const;

  // One field, to sort by, without the cost of the rest. Null if there is no such field.
  Json field(const server::Queue& queue, std::string_view name) const;

  // The policies that match, each with why it is or is not in force.
  Json policy_candidates(const server::Queue& queue) const;

  server::Safety safety(const server::Queue& queue) const { return safety_of(queue, *view_); }
  server::QueueFigures figures(const server::Queue& queue) const { return statistics_.queues().of(queue.id); }
  server::Freshness freshness(const server::Queue& queue) const { return statistics_.freshness_of(queue, *view_); }
  bool is_known(const server::Queue& queue) const { return freshness(queue) != server::Freshness::Unknown; }

 private:
  std::string node_name(NodeId node) const;
  void put_settings(Json& item, const server::Queue& queue) const;
  void put_replicas(Json& item, const server::Queue& queue) const;
  void put_figures(Json& item, const server::Queue& queue) const;
  void put_timing(Json& item, const server::QueueFigures& figures) const;
  Json field_from_part(const server::Queue& queue, std::string_view name) const;
  Json describe_replica(const server::Queue& queue, NodeId node) const;

  const server::Metadata& metadata_;
  const server::Statistics& statistics_;
  cluster::ClusterViewPtr view_;
  WallTime now_;
};

}  // namespace warren::web
