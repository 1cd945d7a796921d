// The metrics of shovels and federation links. They name a bridge, and never its URIs.
#pragma once

#include "server/bridges/host/survey.hpp"
#include "web/api/monitoring/metrics_text.hpp"
#include "web/context.hpp"

namespace warren::web {

// `own` is a survey of this node alone. With `aggregate`, each metric has one sample: the sum over the bridges.
void expose_bridges(MetricsText& out, Context& context, const server::bridges::Survey& own, bool aggregate);

}  // namespace warren::web
