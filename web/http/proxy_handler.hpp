// Undoes what a reverse proxy has done to a request: the real client replaces the proxy, and the path loses its prefix.
#pragma once

#include <functional>
#include <string>

#include "web/http/proxy_settings.hpp"
#include "web/http/server.hpp"

namespace warren::web {

class ProxyHandler final : public HttpHandler {
 public:
  ProxyHandler(ProxySettings settings, HttpHandler& next) : settings_(std::move(settings)), next_(next) {}

  void admit(HttpRequest head, std::function<void(Admission)> done) override;
  void handle(HttpRequest request, std::function<void(HttpResponse)> done) override;

 private:
  HttpRequest as_sent(HttpRequest request) const;

  const ProxySettings settings_;
  HttpHandler& next_;
};

}  // namespace warren::web
