#include "server/amqp/router.hpp"

#include "server/catalog/checks.hpp"
#include "server/catalog/metadata.hpp"
#include "server/catalog/permissions.hpp"
#include "server/catalog/route.hpp"

namespace warren::server::amqp {

void Router::aim(std::string_view exchange, std::string_view routing_key) {
  if (exchange != exchange_) {
    exchange_ = exchange;
    exchange_version_ = queues_version_ = 0;
  }
  if (routing_key != routing_key_) {
    routing_key_ = routing_key;
    queues_version_ = 0;
  }
}

Result<> Router::route(std::string_view properties, std::span<const std::string> copy_keys) {
  if (queues_version_ != session_.loop.metadata.version() || !copy_keys.empty()) {
    WARREN_TRY(look_up(properties, copy_keys));
  }
  count(1);
  return {};
}

Result<> Router::look_up(std::string_view properties, std::span<const std::string> copy_keys) {
  const CatalogGuard catalog = session_.loop.metadata.read();
  const std::uint64_t version = session_.loop.metadata.version();
  queues_version_ = 0;
  if (exchange_version_ != version) WARREN_TRY(check_exchange(*catalog));
  exchange_version_ = version;

  keys_.assign(1, routing_key_);
  keys_.insert(keys_.end(), copy_keys.begin(), copy_keys.end());
  for (const std::string_view key : keys_) {
    WARREN_TRY(check_topic_access(*catalog, session_.user, session_.vhost, Right::Write, exchange_, key));
  }
  Routable message(keys_, properties);
  server::route(*catalog, session_.vhost, exchange_, message, queues_);
  if (message.routed_by_keys_alone() && copy_keys.empty()) queues_version_ = version;
  return {};
}

Result<> Router::check_exchange(const Catalog& catalog) {
  WARREN_TRY(check_access(catalog, session_.user, session_.vhost, Right::Write, Resource::Exchange, exchange_));
  const Exchange* exchange = catalog.exchange(session_.vhost, exchange_);
  if (!exchange) return not_found(Resource::Exchange, session_.vhost, exchange_);
  if (exchange->internal) {
    return Error{ErrorCode::AccessRefused,
                 "cannot publish to internal " + describe(Resource::Exchange, session_.vhost, exchange_)};
  }
  traffic_ = &session_.tally->exchanges[exchange_];
  return {};
}

}  // namespace warren::server::amqp
