#include "server/catalog/permissions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "server/catalog/checks.hpp"

namespace warren::server {

bool may_impersonate(const Catalog& catalog, std::string_view user) {
  const User* record = catalog.user(user);
  return record && std::ranges::count(record->tags, "impersonator") > 0;
}

Result<> check_vhost_access(const Catalog& catalog, std::string_view user, std::string_view vhost) {
  const Vhost* host = catalog.vhost(vhost);
  if (!host) return Error{ErrorCode::NotAllowed, fmt::format("vhost {} not found", vhost)};
  if (host->permissions.contains(user)) return {};
  return Error{ErrorCode::NotAllowed, fmt::format("access to vhost '{}' refused for user '{}'", vhost, user)};
}

Result<> check_access(const Catalog& catalog, std::string_view user, std::string_view vhost, Right right, Resource type,
                      std::string_view name) {
  if (type == Resource::Exchange && name.empty()) name = "amq.default";
  const Vhost* host = catalog.vhost(vhost);
  if (const Permission* permission = host ? find_named(host->permissions, user) : nullptr) {
    const Pattern& pattern = right == Right::Configure ? permission->configure
                             : right == Right::Write   ? permission->write
                                                       : permission->read;
    if (pattern.matches(name)) return {};
  }
  return Error{ErrorCode::AccessRefused,
               fmt::format("access to {} refused for user '{}'", describe(type, vhost, name), user)};
}

Result<> check_topic_access(const Catalog& catalog, std::string_view user, std::string_view vhost, Right right,
                            std::string_view exchange, std::string_view routing_key) {
  const Vhost* host = catalog.vhost(vhost);
  const auto* by_exchange = host ? find_named(host->topic_permissions, user) : nullptr;
  const TopicPermission* permission = by_exchange ? find_named(*by_exchange, exchange) : nullptr;
  if (!permission) return {};

  const Exchange* found = find_named(host->exchanges, exchange);
  if (!found || found->type != ExchangeType::Topic) return {};
  if ((right == Right::Write ? permission->expanded_write : permission->expanded_read).matches(routing_key)) return {};
  return Error{ErrorCode::AccessRefused, fmt::format("access to topic '{}' in {} refused for user '{}'", routing_key,
                                                     describe(Resource::Exchange, vhost, exchange), user)};
}

}  // namespace warren::server
