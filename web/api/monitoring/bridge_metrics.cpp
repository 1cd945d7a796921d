#include "web/api/monitoring/bridge_metrics.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "server/catalog/metadata.hpp"
#include "server/node/node.hpp"

namespace warren::web {
namespace {

using server::bridges::BridgeState;
using server::bridges::Report;

struct BridgeMetric {
  std::string_view name;
  std::string_view help;
  std::uint64_t (*value)(const Report&);
};

constexpr std::array bridge_metrics = {
    BridgeMetric{"warren_bridge_running", "Whether the bridge is connected at both ends",
                 [](const Report& report) -> std::uint64_t { return report.state == BridgeState::Running ? 1 : 0; }},
    BridgeMetric{"warren_bridge_failed", "Whether an error keeps the bridge from running",
                 [](const Report& report) -> std::uint64_t { return report.state == BridgeState::Failed ? 1 : 0; }},
    BridgeMetric{"warren_bridge_blocked", "Whether the destination is blocked or refuses messages",
                 [](const Report& report) -> std::uint64_t { return report.blocked.empty() ? 0 : 1; }},
    BridgeMetric{"warren_bridge_messages_pending", "Messages taken from the source, and not yet acknowledged there",
                 [](const Report& report) { return report.pending; }},
    BridgeMetric{"warren_bridge_messages_forwarded_total", "Messages that the destination has confirmed",
                 [](const Report& report) { return report.forwarded; }},
    BridgeMetric{"warren_bridge_messages_unroutable_total", "Messages that reached no queue at the destination",
                 [](const Report& report) { return report.unroutable; }},
};

std::string bridge_labels(const server::BridgeKey& key) {
  const std::string named = fmt::format("vhost={},name={}", label_value(key.vhost), label_value(key.name));
  if (key.kind == server::BridgeKind::Shovel) return fmt::format(R"({{kind="shovel",{}}})", named);
  return fmt::format(R"({{kind="{}",{},upstream={},upstream_name={}}})",
                     key.kind == server::BridgeKind::FederatedQueue ? "queue" : "exchange", named,
                     label_value(key.upstream), label_value(key.upstream_name));
}

// These run on no node, so no node has samples for them.
std::uint64_t count_stopped_parameters(const server::Catalog& catalog) {
  std::uint64_t stopped = 0;
  for (const auto& [vhost_name, vhost] : catalog.vhosts) {
    for (const auto& [component, by_name] : vhost.parameters) {
      for (const auto& [name, value] : by_name) stopped += vhost.is_stopped(component, name) ? 1 : 0;
    }
  }
  return stopped;
}

}  // namespace

void expose_bridges(MetricsText& out, Context& context, const server::bridges::Survey& own, bool aggregate) {
  out.single("warren_cluster_bridges_stopped", "Shovels and federation upstreams that are stopped",
             count_stopped_parameters(*context.node.metadata().read()));
  for (const BridgeMetric& metric : bridge_metrics) {
    out.family(metric.name, metric.help);
    for (const auto& [node, reports] : own) {
      std::uint64_t sum = 0;
      for (const auto& [key, report] : reports) {
        sum += metric.value(report);
        if (!aggregate) out.sample(bridge_labels(key), metric.value(report));
      }
      if (aggregate) out.sample("", sum);
    }
  }
}

}  // namespace warren::web
