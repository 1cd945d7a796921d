#include "web/api/monitoring/totals.hpp"

#include <nlohmann/json.hpp>
#include "server/node/node.hpp"

namespace warren::web {

Totals::Totals(Context& context, const std::vector<const server::Vhost*>& vhosts) {
  const server::Statistics& statistics = context.node.statistics();
  const auto view = context.node.consensus().view();
  for (const server::Vhost* vhost : vhosts) {
    exchanges += vhost->exchanges.size();
    clients += statistics.client_counts(vhost->name);
    for (std::size_t i = 0; i < flows.size(); ++i) {
      flows.at(i) = flows.at(i) + statistics.traffic().of({vhost->name, "", static_cast<server::Flow>(i)});
    }
    for (const auto& [name, queue] : vhost->queues) {
      safety.add(safety_of(*queue, *view));
      if (statistics.freshness_of(*queue, *view) == server::Freshness::Unknown) {
        ++queues_uncounted;
        continue;
      }
      const server::QueueFigures figures = statistics.queues().of(queue->id);
      ready = ready + CounterReading(figures.report.ready, figures.ready_rate);
      unacknowledged = unacknowledged + CounterReading(figures.report.unacknowledged, figures.unacknowledged_rate);
    }
  }
}

void Totals::put_depths(Json& object) const {
  // A sum that leaves queues out is a lower bound. A lower bound of zero says nothing, and would be read as "empty".
  const auto put_depth = [&](const std::string& name, const CounterReading& depth) {
    put_counter(object, name, depth);
    if (depth.total == 0 && queues_uncounted > 0) object[name] = nullptr;
  };
  put_depth("messages", ready + unacknowledged);
  put_depth("messages_ready", ready);
  put_depth("messages_unacknowledged", unacknowledged);
  object["queues_uncounted"] = queues_uncounted;
}

}  // namespace warren::web
