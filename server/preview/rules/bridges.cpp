// The shovels and federation links that a change starts, stops or removes.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "server/bridges/settings/definitions.hpp"
#include "server/bridges/settings/shovel_settings.hpp"
#include "server/bridges/settings/upstream_settings.hpp"
#include "server/preview/rules/rules.hpp"

namespace warren::server {
namespace {

constexpr Wording shovel_started{"bridges_started", Severity::Warning, "{items} will take the messages of {what}."};
constexpr Wording link_started{"bridges_started", Severity::Info, "{items} will get messages from upstream '{what}'."};
constexpr Wording shovel_stopped{"bridges_stopped", Severity::Warning,
                                 "{items} will stop. What has not been moved stays in the source queue, where the "
                                 "messages that it holds use up one delivery of any limit."};
constexpr Wording exchange_shovel_ended{
    "bridges_stopped", Severity::Loss,
    "{items} will close the connection to the source. What it has copied from the exchange there and has not passed on "
    "yet will be lost."};
constexpr Wording link_stopped{"bridges_stopped", Severity::Warning,
                               "{items} will get no more messages from upstream '{what}'."};
constexpr Wording link_removed{"bridges_stopped", Severity::Loss,
                               "{items} will get no more messages from upstream '{what}'. The link's queue there will "
                               "be deleted, with any messages that wait in it."};
constexpr Wording link_renamed{"bridges_renamed", Severity::Warning,
                               "{items} will use a new queue at upstream '{what}' when it next connects. The old queue "
                               "stays there, and goes on collecting until you delete it."};

Affected affected_by_bridge(const BridgeKey& key) {
  const bool is_queue = key.kind == BridgeKind::FederatedQueue;
  return {key.kind == BridgeKind::Shovel ? "shovel" : is_queue ? "queue" : "exchange", key.vhost, key.name};
}

void note_bridge_start(const BridgeKey& key, const bridges::Definition& definition, Findings& findings) {
  if (key.kind != BridgeKind::Shovel) return findings.add(link_started, affected_by_bridge(key), key.upstream);
  const auto shovel = bridges::ShovelSettings::read(*definition.settings);
  if (!shovel) return;
  const bridges::ShovelEnd& source = shovel->source;
  const amqp::Uri& uri = source.uris.front();
  const std::string place =
      uri.is_local() ? fmt::format("in vhost '{}' of this cluster", uri.vhost.value_or("/")) : "at " + uri.shown;
  findings.add(shovel_started, affected_by_bridge(key),
               source.queue ? fmt::format("queue '{}' {}", *source.queue, place)
                            : fmt::format("exchange '{}' {}, as copies", *source.exchange, place));
}

// `after` is null if the bridge is removed.
void note_bridge_end(const BridgeKey& key, const bridges::Definition& before, const bridges::Definition* after,
                     Findings& findings) {
  const bool restarts = after != nullptr && !after->stopped;
  if (key.kind == BridgeKind::Shovel) {
    const auto shovel = bridges::ShovelSettings::read(*before.settings);
    if (shovel && shovel->source.exchange) return findings.add(exchange_shovel_ended, affected_by_bridge(key));
    if (shovel && !restarts) findings.add(shovel_stopped, affected_by_bridge(key));
    return;
  }
  const auto upstream = bridges::UpstreamSettings::read(*before.settings);
  if (restarts || !upstream) return;
  const bool deletes_queue = !after && key.kind == BridgeKind::FederatedExchange && upstream->removes_queue;
  findings.add(deletes_queue ? link_removed : link_stopped, affected_by_bridge(key), key.upstream);
}

// A new placement restarts a bridge, although its definition is the same.
bool is_placed_again(const Change& change, const BridgeKey& key) {
  return change.before.bridges.contains(key) && change.after.bridges.contains(key) &&
         change.before.bridges.at(key).epoch != change.after.bridges.at(key).epoch;
}

}  // namespace

void find_bridge_effects(const Change& change, Findings& findings) {
  const bridges::Definitions before = bridges::find_definitions(change.before);
  const bridges::Definitions after = bridges::find_definitions(change.after);
  const bool renames_cluster = change.before.cluster_name() != change.after.cluster_name();
  const auto find = [](const bridges::Definitions& all, const BridgeKey& key) {
    return all.contains(key) ? &all.at(key) : nullptr;
  };
  for (const auto& [key, definition] : before) {
    const bridges::Definition* next = find(after, key);
    const bool goes_on = next != nullptr && next->runs_like(definition) && !is_placed_again(change, key);
    if (!definition.stopped && !goes_on) note_bridge_end(key, definition, next, findings);
    if (renames_cluster && next && key.kind == BridgeKind::FederatedExchange) {
      findings.add(link_renamed, affected_by_bridge(key), key.upstream);
    }
  }
  for (const auto& [key, definition] : after) {
    const bridges::Definition* earlier = find(before, key);
    if (!definition.stopped && !(earlier && earlier->runs_like(definition)))
      note_bridge_start(key, definition, findings);
  }
}

}  // namespace warren::server
