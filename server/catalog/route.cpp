#include "server/catalog/route.hpp"

#include <algorithm>
#include <set>

namespace warren::server {
namespace {

void route_by_queue_name(const Vhost& vhost, const Routable& message, std::vector<QueueId>& queues) {
  for (const std::string_view key : message.keys()) {
    if (const QueuePtr* queue = find_named(vhost.queues, key)) queues.push_back((*queue)->id);
  }
}

void route_by_bindings(const Vhost& vhost, std::string_view first, Routable& message, std::vector<QueueId>& queues) {
  // Both stay empty, and so allocate nothing, unless one exchange leads to another.
  std::set<std::string_view> seen;
  std::vector<std::string_view> pending;
  const auto pass_on = [&](std::string_view name) {
    if (!name.empty() && name != first && seen.insert(name).second) pending.push_back(name);
  };

  Matches matches;
  const auto visit = [&](std::string_view name) {
    if (name.empty()) return route_by_queue_name(vhost, message, queues);
    const Exchange* exchange = find_named(vhost.exchanges, name);
    if (!exchange) return;
    if (exchange->delay_queue && delay_of(message.headers())) return queues.push_back(exchange->delay_queue);

    matches.clear();
    exchange->matcher->match(message, matches);
    if (matches.empty() && exchange->alternate) pass_on(*exchange->alternate);
    for (const Destination* destination : matches) {
      destination->queue ? queues.push_back(destination->queue) : pass_on(destination->name);
    }
  };

  visit(first);
  while (!pending.empty()) {
    const std::string_view next = pending.back();
    pending.pop_back();
    visit(next);
  }
}

}  // namespace

void route(const Catalog& catalog, std::string_view vhost, std::string_view exchange, Routable& message,
           std::vector<QueueId>& queues) {
  queues.clear();
  const Vhost* host = catalog.vhost(vhost);
  if (!host) return;
  route_by_bindings(*host, exchange, message, queues);
  std::ranges::sort(queues);
  queues.erase(std::ranges::unique(queues).begin(), queues.end());
}

}  // namespace warren::server
