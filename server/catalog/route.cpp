#include "server/catalog/route.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "server/message/mqtt_names.hpp"
#include "server/message/properties.hpp"

namespace warren::server {
namespace {

void route_by_queue_name(const Vhost& vhost, const Routable& message, std::vector<QueueId>& queues) {
  for (const std::string_view key : message.keys()) {
    if (const QueuePtr* queue = find_named(vhost.queues, key)) queues.push_back((*queue)->id);
  }
}

Resource type_of(const Destination& destination) { return destination.queue ? Resource::Queue : Resource::Exchange; }

void match(const Exchange& exchange, const Bindings& bindings, Routable& message, Matches& matches) {
  if (!bindings.has_leftovers()) return exchange.matcher->match(message, matches);
  const auto is_deleted = [&](const Destination& each) {
    return bindings.deleted_end(type_of(each), each.name) != nullptr;
  };
  exchange.matcher->match_without(is_deleted, message, matches);
}

// Calls on_matched(exchange, matches) for each exchange that routes the message by its bindings.
Route route_by_bindings(const Vhost& vhost, std::string_view first, Routable& message, std::vector<QueueId>& queues,
                        const auto& on_matched) {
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
    match(*exchange, vhost.bindings, message, matches);
    on_matched(*exchange, matches);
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
  return {seen.empty() ? RouteLength::OneExchange : RouteLength::SeveralExchanges,
          first == mqtt_exchange || seen.contains(mqtt_exchange)};
}

// A matcher gives destinations, and several bindings may lead to one. So each is tried in a matcher of its own.
void add_matching_bindings(const Vhost& vhost, const Exchange& exchange, const Destination& destination,
                           Routable& message, std::vector<const Binding*>& matched) {
  for (const Binding* binding : vhost.bindings.held_between(exchange.name, type_of(destination), destination.name)) {
    const auto alone = make_matcher(exchange.type, exchange.arguments);
    alone->add(*binding, destination);
    Matches matches;
    alone->match(message, matches);
    if (!matches.empty()) matched.push_back(binding);
  }
}

}  // namespace

Route route(const Catalog& catalog, std::string_view vhost, std::string_view exchange, Routable& message,
            std::vector<QueueId>& queues) {
  WARREN_CHECK(catalog.can_route, "only a catalog with matchers of its own routes messages");
  queues.clear();
  const Vhost* host = catalog.vhost(vhost);
  if (!host) return {};
  const Route found = route_by_bindings(*host, exchange, message, queues, [](const Exchange&, const Matches&) {});
  if (queues.size() > 1) {
    std::ranges::sort(queues);
    queues.erase(std::ranges::unique(queues).begin(), queues.end());
  }
  return found;
}

std::set<std::string> exchanges_on_route(const Catalog& catalog, std::string_view vhost, std::string_view exchange,
                                         Routable& message) {
  std::set<std::string> names;
  std::vector<QueueId> queues;
  if (const Vhost* host = catalog.vhost(vhost)) {
    route_by_bindings(*host, exchange, message, queues,
                      [&](const Exchange& met, const Matches&) { names.insert(met.name); });
  }
  return names;
}

RouteTrace trace_route(const Catalog& catalog, std::string_view vhost, std::string_view exchange, Routable& message) {
  RouteTrace trace;
  const Vhost* host = catalog.vhost(vhost);
  if (!host) return trace;

  std::set<std::pair<std::string_view, Destination>> seen;
  const auto follow = [&](std::string_view first, Routable& routed) {
    std::vector<QueueId> queues;
    route_by_bindings(*host, first, routed, queues, [&](const Exchange& visited, const Matches& matches) {
      for (const Destination* destination : matches) {
        if (seen.emplace(visited.name, *destination).second) {
          add_matching_bindings(*host, visited, *destination, routed, trace.matched);
        }
      }
    });
    for (const QueueId id : queues) {
      const QueuePtr queue = catalog.queue(id);
      queue->delays_for.empty() ? trace.queues.insert(queue->name) : trace.delayed_by.insert(queue->delays_for);
    }
  };
  follow(exchange, message);
  if (trace.delayed_by.empty()) return trace;

  // A message that falls due is routed by its own key alone, with its delay negated so that nothing holds it again.
  FieldTable headers = message.headers();
  set_field(headers, "x-delay", FieldValue::integer(-delay_of(headers)->count()));
  const std::string properties = Properties{}.encode_with(headers);
  Routable due(message.keys().first(1), properties);
  for (const std::string& holder : trace.delayed_by) follow(holder, due);
  return trace;
}

}  // namespace warren::server
