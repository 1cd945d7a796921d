// The metrics of the queues and delayed exchanges that this node leads.
#pragma once

#include "cluster/consensus/cluster_view.hpp"
#include "web/api/monitoring/metrics_text.hpp"
#include "web/context.hpp"
#include "web/request.hpp"

namespace warren::web {

void expose_queues(MetricsText& out, Context& context, const Request& request, const cluster::ClusterView& view);
void expose_delays(MetricsText& out, Context& context, const cluster::ClusterView& view);

}  // namespace warren::web
