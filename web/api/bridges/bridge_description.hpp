// Shovels and federation links as the API shows them: RabbitMQ's fields, and some of Warren's own.
#pragma once

#include <string>

#include "server/bridges/report.hpp"
#include "server/bridges/settings/definitions.hpp"
#include "web/request.hpp"

namespace warren::web {

struct BridgeSample {
  const server::BridgeKey& key;
  const server::bridges::Definition& definition;
  std::string node;                                 // Empty if it has not been placed yet.
  const server::bridges::Report* report = nullptr;  // Null unless that node runs it and has answered.
  bool node_is_silent = false;
  WallTime now;
};

Json describe_bridge(const BridgeSample& sample);

// What names a federation link in a path.
std::string link_id(const server::BridgeKey& key);

}  // namespace warren::web
