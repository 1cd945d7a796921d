// What the catalog keeps of a migration: two global parameters, and a shovel for each queue. So any node can go on
// with it. The operator's own login to the old broker is not kept: the migration makes users of its own there.
#pragma once

#include <compare>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "server/catalog/catalog.hpp"
#include "server/definitions/migration_names.hpp"

namespace warren::server::migration {

inline constexpr std::string_view record_parameter = migration_prefix;
inline constexpr std::string_view ledger_parameter = "warren-migration-copied";  // See selection.hpp.

struct Login {
  std::string user;
  std::string password;
};

struct QueueName {
  std::string vhost;
  std::string name;

  auto operator<=>(const QueueName&) const = default;
};

struct Record {
  std::string id;      // In the names of its users, so that they are no other cluster's.
  std::string secret;  // Their passwords are derived from it.
  std::string url;     // Of the management API.
  std::string ca_file;
  std::vector<std::string> amqp_urls;  // Without a login or a vhost.
  bool takes_all = false;              // Whether it also takes from queues that have consumers there.
  std::set<std::string> vhosts;        // Those that may have a reader.

  static std::optional<Record> in(const Catalog& catalog);
  std::string to_json() const;

  // An administrator of the old broker, who watches it and at the end removes the migration's users.
  Login manager() const;

  // A vhost's policymakers can see the URIs of its shovels. So each vhost has a user that can only read there.
  Login reader(const std::string& vhost) const;

  bool owns(std::string_view user) const { return user.starts_with(manager().user); }
  std::vector<std::string> source_uris(const std::string& vhost) const;
  nlohmann::json shovel_for(const QueueName& queue) const;
};

std::string shovel_name(const std::string& queue);

struct Shovel {
  std::string name;
  std::string json;
  bool stopped = false;
};

// The migration's shovels, by their queues.
std::map<QueueName, Shovel> shovels_in(const Catalog& catalog);

// Short, and fit for a name.
std::string short_digest(std::string_view text);

}  // namespace warren::server::migration
