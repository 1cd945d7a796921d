// What stands between the HTTP server and its clients.
#pragma once

#include <string>

#include "base/io/trusted_proxies.hpp"

namespace warren::web {

struct ProxySettings {
  TrustedProxies trusted;
  std::string path_prefix;  // Empty, or as "/warren". Requests may come with it or without.
};

}  // namespace warren::web
