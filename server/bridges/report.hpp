// How a bridge is doing. Reports travel between nodes, from feature::bridges on.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "base/time.hpp"
#include "server/catalog/bridge.hpp"

namespace warren::server::bridges {

enum class BridgeState : std::uint8_t { Starting, Running, Failed };
constexpr auto last_values(BridgeState /*any*/) { return std::array{BridgeState::Failed}; }

// The counts begin when the bridge starts on its node.
struct Report {
  BridgeKey key;
  BridgeState state = BridgeState::Starting;
  WallTime state_began;
  std::string blocked;  // Why no message moves although it is running. Empty if they do.
  std::string last_error;
  WallTime last_error_at;
  std::string source_uri;  // Without credentials.
  std::string destination_uri;
  std::uint64_t forwarded = 0;
  std::uint64_t unroutable = 0;
  std::uint64_t pending = 0;  // Taken from the source, and not yet acknowledged there.
  std::optional<std::uint64_t> remaining;
  double rate = 0;

  void fields(auto& visit) {
    visit(key, state, state_began, blocked, last_error, last_error_at, source_uri, destination_uri, forwarded,
          unroutable, pending, remaining, rate);
  }
};

}  // namespace warren::server::bridges
