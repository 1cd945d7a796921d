#include "web/api/monitoring/totals.hpp"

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
      const server::QueueFigures& figures = statistics.queues().of(queue->id);
      ready = ready + CounterReading(figures.report.ready, figures.ready_rate);
      unacknowledged = unacknowledged + CounterReading(figures.report.unacknowledged, figures.unacknowledged_rate);
      safety.add(safety_of(*queue, *view));
    }
  }
}

void Totals::put_depths(Json& object) const {
  put_counter(object, "messages", ready + unacknowledged);
  put_counter(object, "messages_ready", ready);
  put_counter(object, "messages_unacknowledged", unacknowledged);
}

}  // namespace warren::web
