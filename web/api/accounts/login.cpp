#include "web/api/accounts/login.hpp"

#include <array>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "base/log.hpp"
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
constexpr Duration logout_retry_delay = 1s;

Json describe_login(const server::Principal& principal, const server::Catalog& catalog) {
  const server::User* user = principal.user(catalog);
  const auto tags = principal.tags(catalog);
  return {{"name", principal.name},
          {"tags", std::vector<std::string>(tags.begin(), tags.end())},
          {"default_password", user != nullptr && user->default_password}};
}

Result<> show_caller(Context& context, const Request& request, Reply reply) {
  const auto catalog = context.node.metadata().read();
  Json caller = describe_login(request.caller, *catalog);
  caller["permissions"] = Json::array();
  for (const auto& [name, vhost] : catalog->vhosts) {
    if (const server::Permission* permission = request.caller.permission(vhost)) {
      caller["permissions"].push_back(server::permission_to_json(request.caller.name, name, *permission));
    }
  }
  reply.json(caller);
  return {};
}

// Both RabbitMQ 3.10's fields and the one that took their place.
Result<> show_login_methods(Context& /*context*/, const Request& /*request*/, Reply reply) {
  reply.json({{"oauth_enabled", false}, {"enable_uaa", false}, {"uaa_client_id", ""}, {"uaa_location", ""}});
  return {};
}

// A cookie holds only a name, so it can stand for nobody but a user of the catalog.
HttpResponse issue_cookie(Context& context, const HttpRequest& http, const server::Principal& principal) {
  const auto catalog = context.node.metadata().read();
  if (!principal.is_catalog_user()) {
    return login_required({ErrorCode::AccessRefused, "This kind of login gets no cookie: send it with each request."},
                          http);
  }
  const server::User* user = principal.user(*catalog);
  if (!user || !Caller::of(principal, *catalog).management) {
    log::warning("login of {}{} failed: no tag allows management", principal.name, principal.client.text());
    return login_required({ErrorCode::AccessRefused, "This user has no tag that allows management."}, http);
  }
  HttpResponse response = json_response(describe_login(principal, *catalog));
  const WallTime now = context.executor.wall_time();
  response.headers.emplace_back("Set-Cookie",
                                context.cookies.cookie(context.cookies.issue(*user, now), http, *catalog, now));
  log::info("user '{}' logged in{}", user->name, principal.client.text());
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
    if (!principal) log::warning("refused a login{}", client_of(http).text());
    reply.send(principal ? issue_cookie(context, http, *principal) : login_required(principal.error(), http));
  };
  context.node.authenticator().login({*name, *password, client_of(request.http)}, request.http.peer, context.executor,
                                     context.lifetime.guard(on_login));
  return {};
}

// Tries for as long as the session would have lasted. `done` follows the first attempt.
void store_logout(Context& context, const server::LogOut& logout, const server::Actor& actor, const Task& done) {
  const Task again = context.lifetime.guard([&context, logout, actor] {
    if (context.executor.wall_time() < logout.expiry) store_logout(context, logout, actor, [] {});
  });
  const auto answered = [&home = context.executor, again, done](const Result<server::Outcome>& outcome) {
    if (!outcome && outcome.error().code == ErrorCode::Unavailable)
      home.start_timer(home.now() + logout_retry_delay, again);
    done();
  };
  context.node.metadata().submit(logout, {actor}, context.executor, answered);
}

// The other nodes are told directly as well, which needs neither a majority nor feature level 2.
void end_session(Context& context, const std::string& token, const server::Actor& actor, const Task& done) {
  log::info("user '{}' logged out{}", actor.user, actor.client.text());
  context.cookies.revoke(token, context.executor.wall_time());
  const auto view = context.node.consensus().view();
  const bool serving = view->service == cluster::Service::Serving;
  const auto left = std::make_shared<std::size_t>(view->members.size() + (serving ? 1 : 0));
  const Task count_down = [left, done] {
    if (--*left == 0) done();
  };
  store_logout(context, {actor.user, LoginCookies::expiry_of(token)}, actor, serving ? count_down : Task([] {}));
  for (const cluster::MemberView& member : view->members) {
    context.node.rpc().call(member.id, logout_topic, token, logout_timeout, context.executor,
                            [count_down](const Result<std::string>& /*heard*/) { count_down(); });
  }
}

Result<> log_out(Context& context, const Request& request, Reply reply) {
  const WallTime now = context.executor.wall_time();
  const std::string cookie = context.cookies.cookie("", request.http, *context.node.metadata().read(), now);
  const Task answer = [reply, cookie] { reply.send({.status = 204, .headers = {{"Set-Cookie", cookie}}}); };
  const auto owner_of = [&](const std::string& token) {
    const auto catalog = context.node.metadata().read();
    const server::User* user = context.cookies.user_of(token, *catalog, now);
    return user ? user->name : std::string();
  };
  for (const std::string& token : LoginCookies::tokens_in(request.http)) {
    const std::string user = owner_of(token);
    if (user.empty()) continue;
    end_session(context, token, {user, client_of(request.http)}, answer);
    return {};
  }
  answer();
  return {};
}

constexpr std::array login_table = {
    Route{Method::Get, "/api/whoami", Access::Management, show_caller, "Show who is logged in"},
    Route{Method::Get, "/api/auth", Access::Anyone, show_login_methods, "Say that there is no OAuth 2 login"},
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
