#include "server/catalog/dead_letter_warning.hpp"

#include <fmt/core.h>

#include <set>
#include <string_view>
#include <vector>

#include "server/catalog/route.hpp"
#include "server/message/properties.hpp"

namespace warren::server {
namespace {

// Follows every binding and alternate exchange, whatever its key.
bool leads_to_some_queue(const Vhost& vhost, std::string_view first) {
  if (first.empty()) return true;
  std::set<std::string_view> seen{first};
  std::vector<std::string_view> pending{first};
  const auto pass_on = [&](std::string_view name) {
    if (!name.empty() && seen.insert(name).second) pending.push_back(name);
  };
  while (!pending.empty()) {
    const Exchange* exchange = find_named(vhost.exchanges, pending.back());
    pending.pop_back();
    if (!exchange) continue;
    if (exchange->alternate) pass_on(*exchange->alternate);
    for (const Binding* binding : vhost.bindings.from(exchange->name)) {
      if (binding->destination_type == Resource::Queue) return true;
      pass_on(binding->destination);
    }
  }
  return false;
}

bool key_leads_nowhere(const Catalog& catalog, std::string_view vhost, std::string_view exchange,
                       std::string_view key) {
  const std::string no_properties = Properties{}.encode_with({});
  Routable message({&key, 1}, no_properties);
  std::vector<QueueId> targets;
  route(catalog, vhost, exchange, message, targets);
  return targets.empty() && message.routed_by_keys_alone();
}

}  // namespace

std::optional<std::string> dead_letter_warning(const Catalog& catalog, const Queue& queue) {
  const Vhost* vhost = catalog.vhost(queue.vhost);
  if (!vhost || !queue.settings.dead_letter_exchange) return std::nullopt;
  const std::string& exchange = *queue.settings.dead_letter_exchange;
  const auto& key = queue.settings.dead_letter_routing_key;

  std::string fault;
  if (!exchange.empty() && !vhost->exchanges.contains(exchange)) {
    fault = fmt::format("The dead-letter exchange '{}' does not exist", exchange);
  } else if (!leads_to_some_queue(*vhost, exchange)) {
    fault = fmt::format("The dead-letter exchange '{}' routes to no queue", exchange);
  } else if (key && key_leads_nowhere(catalog, queue.vhost, exchange, *key)) {
    fault = exchange.empty() ? fmt::format("The dead-letter queue '{}' does not exist", *key)
                             : fmt::format("The dead-letter exchange '{}' routes '{}' to no queue", exchange, *key);
  } else {
    return std::nullopt;
  }
  return fault + ", so dead letters are dropped.";
}

}  // namespace warren::server
