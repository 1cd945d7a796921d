// What the catalog knows of bridges: the shovels and federation links, which carry messages between brokers. Parameters
// and policies define them, and server/bridges runs them.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/ids.hpp"

namespace warren::server {

inline constexpr std::string_view shovel_component = "shovel";
inline constexpr std::string_view upstream_component = "federation-upstream";
inline constexpr std::string_view upstream_set_component = "federation-upstream-set";
inline constexpr std::string_view upstream_pattern_key = "federation-upstream-pattern";  // In a policy.

// Whether a parameter of this component is either started or stopped.
inline bool can_be_started(std::string_view component) {
  return component == shovel_component || component == upstream_component;
}

enum class BridgeKind : std::uint8_t { Shovel, FederatedExchange, FederatedQueue };
constexpr auto last_values(BridgeKind /*any*/) { return std::array{BridgeKind::FederatedQueue}; }

struct BridgeKey {
  std::string vhost;
  BridgeKind kind = BridgeKind::Shovel;
  std::string name;  // The shovel's, or that of the exchange or queue which is federated.

  // Of a federation link: its upstream, and the exchange or queue that it reads there.
  std::string upstream;
  std::string upstream_name;

  auto operator<=>(const BridgeKey&) const = default;
  void fields(auto& visit) { visit(vhost, kind, name, upstream, upstream_name); }
};

// Only this process may run the bridge.
struct BridgePlacement {
  NodeId node;
  BootId boot;
  Epoch epoch;      // Higher than that of any earlier placement, of any bridge.
  NodeId previous;  // The node that had it before, and must let go first if it still can.
};

}  // namespace warren::server
