#include "web/api/management_server.hpp"

#include <vector>

#include "web/api/accounts/login.hpp"
#include "web/api/routes.hpp"
#include "web/http/proxy_handler.hpp"
#include "web/http/server.hpp"
#include "web/login_cookies.hpp"
#include "web/router.hpp"

namespace warren::web {

struct ManagementServer::Parts {
  Parts(server::Node& node, Executor& executor, const std::string& session_secret, const HttpLimits& limits,
        const ProxySettings& proxies)
      : cookies(session_secret),
        context{node, executor, cookies, routes},
        router(context),
        proxy_handler(proxies, router),
        http(executor, proxy_handler, limits) {}

  std::vector<Route> routes = all_routes();
  LoginCookies cookies;
  Context context;
  Router router;
  ProxyHandler proxy_handler;
  HttpServer http;
  std::vector<std::unique_ptr<Listener>> listeners;
};

ManagementServer::ManagementServer(server::Node& node, Executor& executor, const std::string& session_secret,
                                   const HttpLimits& limits, const ProxySettings& proxies)
    : parts_(std::make_unique<Parts>(node, executor, session_secret, limits, proxies)) {
  serve_logouts(parts_->context);
}

ManagementServer::~ManagementServer() = default;

void ManagementServer::report_on(const TlsContext& tls) { parts_->context.tls = &tls; }

Result<> ManagementServer::listen(Network& network, const Address& address) {
  auto listener = network.listen(parts_->context.executor, address,
                                 [this](StreamPtr stream) { parts_->http.accept(std::move(stream)); });
  WARREN_TRY(listener);
  parts_->listeners.push_back(*std::move(listener));
  return {};
}

}  // namespace warren::web
