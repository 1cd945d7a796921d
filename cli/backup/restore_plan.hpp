// The order in which a restore imports a backup's definitions.
#pragma once

#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

namespace warren::cli {

// Each item is a definitions file that is small enough for one request.
struct RestorePlan {
  std::vector<nlohmann::json> queues;  // With the vhosts, policies and exchanges before them.
  std::vector<nlohmann::json> bindings;

  // What must wait for the messages: shovels and upstreams, which would move them; users and permissions, which let
  // clients in; and limits, which a vhost may have been over. This may change the login of the one who restores, so it
  // is a single import, and the last request of all.
  nlohmann::json last;

  std::vector<std::string> warnings;
};

// `users` are those that the cluster has. A permission is left out if neither they nor the backup have its user.
RestorePlan plan_restore(nlohmann::json definitions, std::set<std::string> users);

}  // namespace warren::cli
