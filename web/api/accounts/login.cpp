#include "web/api/accounts/login.hpp"

#include <array>
#include <nlohmann/json.hpp>

#include "server/access/authenticator.hpp"
#include "server/catalog/metadata.hpp"
#include "server/definitions/export.hpp"
#include "server/node/node.hpp"
#include "server/queue/node_rpc.hpp"
#include "web/api/routes.hpp"
#include "web/login_cookies.hpp"
#include "web/router.hpp"

namespace warren::web {
namespace {

constexpr const char* logout_topic = "sessions.end";
constexpr Duration logout_timeout = 1s;

Json describe_login(const server::User& user) {
  return {{"name", user.name}, {"tags", user.tags}, {"default_password", user.default_password}};
}

Result<> show_caller(Context& context, const Request& request, Reply reply) {
  const auto catalog = context.node.metadata().read();
  const server::User* user = catalog->user(request.caller.name);
  if (!user || !request.caller.is_catalog_user()) return not_found();
  Json caller = describe_login(*user);
  caller["permissions"] = Json::array();
  for (const auto& [name, vhost] : catalog->vhosts) {
    for (Json& grant : server::permissions_to_json(vhost)) {
      if (grant["user"] == user->name) caller["permissions"].push_back(std::move(grant));
    }
  }
  reply.json(caller);
  return {};
}

// A cookie holds only a name, so it can stand for nobody but a user of the catalog.
HttpResponse issue_cookie(Context& context, const HttpRequest& http, const server::Principal& principal) {
  const auto catalog = context.node.metadata().read();
  const server::User* user = principal.is_catalog_user() ? catalog->user(principal.name) : nullptr;
  if (!user || !Caller::of(principal, *catalog).management) {
    return login_required({ErrorCode::AccessRefused, "This user has no tag that allows management."}, http);
  }
  HttpResponse response = json_response(describe_login(*user));
  const std::string token = context.cookies.issue(*user, context.executor.wall_time());
  response.headers.emplace_back("Set-Cookie", LoginCookies::cookie(token, http));
  return response;
}

Result<> log_in(Context& context, const Request& request, Reply reply) {
  const auto body = request.json();
  WARREN_TRY(body);
  const auto name = text_field(*body, "username");
  const auto password = text_field(*body, "password");
  WARREN_TRY(name);
  WARREN_TRY(password);
  WARREN_TRY(check_users_known(context));
  const auto on_login = [&context, http = request.http, reply](const Result<server::Principal>& principal) {
    reply.send(principal ? issue_cookie(context, http, *principal) : login_required(principal.error(), http));
  };
  context.node.authenticator().login({*name, *password}, request.http.peer, context.executor,
                                     context.lifetime.guard(on_login));
  return {};
}

Result<> log_out(Context& context, const Request& request, Reply reply) {
  const HttpResponse response{.status = 204, .headers = {{"Set-Cookie", LoginCookies::cookie("", request.http)}}};
  const std::string token = LoginCookies::token_in(request.http);
  if (!context.cookies.user_of(token, *context.node.metadata().read(), context.executor.wall_time())) {
    reply.send(response);
    return {};
  }
  context.cookies.revoke(token, context.executor.wall_time());
  const auto view = context.node.consensus().view();
  const auto left = std::make_shared<std::size_t>(view->members.size());
  for (const cluster::MemberView& member : view->members) {
    context.node.rpc().call(member.id, logout_topic, token, logout_timeout, context.executor,
                            [=](const Result<std::string>& /*heard*/) {
                              if (--*left == 0) reply.send(response);
                            });
  }
  return {};
}

constexpr std::array login_table = {
    Route{Method::Get, "/api/whoami", Access::Management, show_caller, "Show who is logged in"},
    Route{Method::Post, "/api/login", Access::Anyone, log_in, "Log in, for a cookie that every node accepts", "",
          R"({"username":"guest","password":"guest"})"},
    Route{Method::Post, "/api/logout", Access::Anyone, log_out, "End the cookie's session"},
};

}  // namespace

void serve_logouts(Context& context) {
  const auto revoke = [&context](NodeId /*from*/, const std::string& token, const server::NodeRpc::Answer& answer) {
    context.cookies.revoke(token, context.executor.wall_time());
    answer({});
  };
  context.node.rpc().serve(logout_topic, context.executor, context.lifetime.guard(revoke));
}

Routes login_routes() { return login_table; }

}  // namespace warren::web
