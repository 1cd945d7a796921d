// Figures summed over vhosts, which is how the overview and a vhost arrive at theirs.
#pragma once

#include <array>
#include <vector>

#include "server/stats/safety.hpp"
#include "server/stats/statistics.hpp"
#include "web/api/handling.hpp"

namespace warren::web {

struct Totals {
  Totals(Context& context, const std::vector<const server::Vhost*>& vhosts);

  // Sets `messages`, `messages_ready` and `messages_unacknowledged`, with their rates, and `queues_uncounted`.
  void put_depths(Json& object) const;
  CounterReading of(server::Flow flow) const { return flows.at(static_cast<std::size_t>(flow)); }

  std::size_t exchanges = 0;
  std::size_t queues_uncounted = 0;  // Their figures are unknown, so the depths leave them out.
  server::ClientCounts clients;
  server::SafetySummary safety;
  CounterReading ready;
  CounterReading unacknowledged;
  std::array<CounterReading, static_cast<std::size_t>(server::Flow::SentBytes) + 1> flows;
};

}  // namespace warren::web
