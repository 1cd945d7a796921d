// The name under which a request declares or binds a queue or an exchange.
#pragma once

#include <string>

#include "server/catalog/line_breaks.hpp"
#include "server/node/node.hpp"
#include "web/context.hpp"

namespace warren::web {

// Line breaks are dropped, as over AMQP. But an import, or release 0.1, may have made an object with one in its name,
// and a request that spells that name out means that object.
inline std::string declared_name(const Context& context, const Request& request, server::Resource type,
                                 const std::string& name) {
  const auto catalog = context.node.metadata().read();
  const bool exists = type == server::Resource::Queue ? catalog->queue(request.at("vhost"), name) != nullptr
                                                      : catalog->exchange(request.at("vhost"), name) != nullptr;
  return exists ? name : server::without_line_breaks(name);
}

}  // namespace warren::web
