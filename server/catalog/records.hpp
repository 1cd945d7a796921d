// What the catalog holds besides queues. Read these only under Metadata::read(), or copy what is needed.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/copy_on_write_map.hpp"
#include "base/feature_level.hpp"
#include "base/pattern.hpp"
#include "server/catalog/bindings.hpp"
#include "server/catalog/bridge.hpp"
#include "server/catalog/queue.hpp"
#include "server/routing/binding.hpp"
#include "server/routing/matcher.hpp"

namespace warren::server {

// In name order, and searched by string_view without allocating.
template <class T>
using ByName = std::map<std::string, T, std::less<>>;

// The same, for what a vhost may have hundreds of thousands of. It keeps a copy of the catalog cheap.
template <class T>
using ManyByName = CopyOnWriteMap<std::string, T>;

template <class Map>
const typename Map::mapped_type* find_named(const Map& items, std::string_view name) {
  const auto found = items.find(name);
  return found == items.end() ? nullptr : &found->second;
}

// max-connections, with max-queues for a vhost and max-channels for a user. A negative value is no limit.
using Limits = ByName<std::int64_t>;
std::optional<std::uint64_t> limit_of(const Limits& limits, std::string_view name);

struct Password {
  std::string hash;       // In base64, as the API shows it. Empty admits nobody.
  std::string algorithm;  // Such as rabbit_password_hashing_sha256.

  bool operator==(const Password&) const = default;
  void fields(auto& visit) { visit(hash, algorithm); }
};

struct User {
  std::string name;
  Password password;
  std::vector<std::string> tags;
  Limits limits;
  bool loopback_only = false;     // True of guest, unless an operator chose that name for the first administrator.
  bool default_password = false;  // It still has the well-known password that it was seeded with.

  // The console's sessions that were ended early, each known by the time at which it would have expired.
  std::set<WallTime> logouts;
  static constexpr std::size_t logouts_kept = 100;

  // A full list may have dropped older logouts, so it ends every older session too.
  bool has_logged_out(WallTime expiry) const {
    return logouts.contains(expiry) || (logouts.size() >= logouts_kept && expiry < *logouts.begin());
  }
};

struct Permission {
  Pattern configure;  // An empty pattern grants nothing.
  Pattern write;
  Pattern read;
};

struct TopicPermission {
  std::string write;  // Patterns for routing keys, in which {username} and {vhost} are expanded.
  std::string read;
  Pattern expanded_write;
  Pattern expanded_read;
};

enum class PolicyKind : std::uint8_t { Regular, Operator };
constexpr auto last_values(PolicyKind /*any*/) { return std::array{PolicyKind::Operator}; }

struct Policy {
  std::string name;
  Pattern pattern;
  std::string apply_to;
  std::int64_t priority = 0;
  FieldTable definition;
};

struct Exchange {
  std::string name;  // Empty for the default exchange.
  ExchangeType type = ExchangeType::Direct;
  bool durable = false;
  bool auto_delete = false;
  bool internal = false;
  FieldTable arguments;
  std::string policy;                    // The name of the policy in force, or empty.
  std::optional<std::string> alternate;  // From its arguments, else from its policy.
  std::shared_ptr<Matcher> matcher;      // Use it only if Catalog::can_route.
  QueueId delay_queue;                   // Of a delayed exchange: where its messages wait.
};

// Those that the vhost has from its start.
std::vector<Exchange> standard_exchanges(std::string_view vhost, FeatureLevel level);

struct Vhost {
  std::string name;
  std::string description;
  std::vector<std::string> tags;
  bool tracing = false;
  QueueType default_queue_type = QueueType::Classic;
  Limits limits;

  ManyByName<Exchange> exchanges;
  ManyByName<QueuePtr> queues;
  Bindings bindings;
  ByName<Policy> policies;
  ByName<Policy> operator_policies;
  ManyByName<Permission> permissions;                     // By user.
  ManyByName<ByName<TopicPermission>> topic_permissions;  // By user, then by exchange.
  ByName<ByName<std::string>> parameters;                 // JSON, by component and then by name.

  // The shovels and upstreams that are to run, by component and name. Those that were stored at feature level 1, where
  // they did nothing, are not among them until an operator starts them.
  std::set<std::pair<std::string, std::string>> started;

  const std::string* parameter(std::string_view component, std::string_view parameter_name) const {
    const auto* by_name = find_named(parameters, component);
    return by_name ? find_named(*by_name, parameter_name) : nullptr;
  }
  bool is_stopped(std::string_view component, const std::string& parameter_name) const {
    return can_be_started(component) && !started.contains({std::string(component), parameter_name});
  }

  const ByName<Policy>& policies_of(PolicyKind kind) const {
    return kind == PolicyKind::Regular ? policies : operator_policies;
  }
};

}  // namespace warren::server
