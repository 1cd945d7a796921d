#include "web/http/proxy_handler.hpp"

#include <utility>

#include "base/text.hpp"

namespace warren::web {

void ProxyHandler::admit(HttpRequest head, std::function<void(Admission)> done) {
  next_.admit(as_sent(std::move(head)), std::move(done));
}

void ProxyHandler::handle(HttpRequest request, std::function<void(HttpResponse)> done) {
  // The console's links are relative, so its address must end in a slash.
  if (!settings_.path_prefix.empty() && text::split(request.target, '?').front() == settings_.path_prefix) {
    return done({.status = 302, .headers = {{"Location", settings_.path_prefix + "/"}}});
  }
  next_.handle(as_sent(std::move(request)), std::move(done));
}

HttpRequest ProxyHandler::as_sent(HttpRequest request) const {
  if (request.target.starts_with(settings_.path_prefix + "/")) request.target.erase(0, settings_.path_prefix.size());

  // HAProxy adds a line of its own after any that the client has sent.
  std::string forwarded_for;
  for (const auto& [name, value] : request.headers) {
    if (name == "x-forwarded-for") forwarded_for += "," + value;
  }
  request.peer = settings_.trusted.client_behind(std::move(request.peer), forwarded_for);
  return request;
}

}  // namespace warren::web
