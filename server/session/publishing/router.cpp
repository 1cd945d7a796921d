#include "server/session/publishing/router.hpp"

#include "server/catalog/metadata.hpp"
#include "server/catalog/route.hpp"
#include "server/session/publishing/publish_rules.hpp"

namespace warren::server::session {
namespace {

// Rises whenever a route or the principal's rights may have changed.
std::uint64_t cache_version(const Session& session) { return session.context.metadata.version() + session.renewals(); }

}  // namespace

Result<> Router::route(std::string_view properties, std::span<const std::string> copy_keys) {
  const std::string_view own_key = routing_key_;
  if (!copy_keys.empty()) {
    std::vector<std::string_view> keys;
    keys.reserve(1 + copy_keys.size());
    keys.push_back(own_key);
    keys.insert(keys.end(), copy_keys.begin(), copy_keys.end());
    WARREN_TRY(look_up(keys, properties));
  } else if (queues_version_ != cache_version(session_)) {
    WARREN_TRY(look_up({&own_key, 1}, properties));
  }
  count(1);
  return {};
}

void Router::forget_queues() {
  queues_version_ = 0;
  queues_ = std::vector<QueueId>();
}

Result<> Router::look_up(std::span<const std::string_view> keys, std::string_view properties) {
  const CatalogGuard catalog = session_.context.metadata.read();
  const std::uint64_t version = cache_version(session_);
  queues_version_ = 0;
  internal_ = false;
  if (exchange_version_ != version) WARREN_TRY(check_exchange(*catalog));
  exchange_version_ = version;

  WARREN_TRY(check_routing_keys(*catalog, session_.principal(), session_.vhost(), exchange_, keys));
  Routable message(keys, properties);
  server::route(*catalog, session_.vhost(), exchange_, message, queues_);
  if (message.routed_by_keys_alone() && keys.size() == 1) queues_version_ = version;
  return {};
}

Result<> Router::check_exchange(const Catalog& catalog) {
  if (const auto fault = find_exchange_fault(catalog, session_.principal(), session_.vhost(), exchange_)) {
    internal_ = fault->rule == PublishRule::InternalExchange;
    return fault->error;
  }
  traffic_ = &session_.totals().exchanges[exchange_];
  return {};
}

}  // namespace warren::server::session
