// Limits of vhosts and of users.
#include <array>
#include <nlohmann/json.hpp>

#include "server/node/node.hpp"
#include "web/api/handling.hpp"
#include "web/api/routes.hpp"
#include "web/list.hpp"

namespace warren::web {
namespace {

Result<> list_vhost_limits(Context& context, const Request& request, Reply reply) {
  Json list = Json::array();
  const auto catalog = context.node.metadata().read();
  for (const server::Vhost* vhost : vhosts_in_scope(*catalog, request)) {
    if (!vhost->limits.empty()) list.push_back({{"vhost", vhost->name}, {"value", vhost->limits}});
    if (request.find("vhost")) reply = with_tag(reply, server::tag_of(vhost->limits));
  }
  return reply_with_list(request, reply, list);
}

Result<> list_user_limits(Context& context, const Request& request, Reply reply) {
  Json list = Json::array();
  const auto only = request.find("user");
  const auto catalog = context.node.metadata().read();
  if (only && !catalog->user(*only)) return not_found();
  if (only) reply = with_tag(reply, server::tag_of(catalog->user(*only)->limits));
  for (const auto& [name, user] : catalog->users) {
    if (!user.limits.empty() && only.value_or(name) == name) list.push_back({{"user", name}, {"value", user.limits}});
  }
  return reply_with_list(request, reply, list);
}

// Unlike other resources, a limit answers 204 whether or not it was there.
Result<> submit_limit(Context& context, const Request& request, const Reply& reply, std::optional<std::int64_t> value) {
  const auto vhost = request.find("vhost");
  const auto scope = vhost ? server::LimitScope::Vhost : server::LimitScope::User;
  submit(context, request, server::SetLimit{scope, vhost ? *vhost : request.at("user"), request.at("name"), value},
         reply, reply.when_done());
  return {};
}

Result<> put_limit(Context& context, const Request& request, Reply reply) {
  const auto body = request.json();
  WARREN_TRY(body);
  const auto value = integer_field(*body, "value");
  WARREN_TRY(value);
  return submit_limit(context, request, reply, *value);
}

Result<> delete_limit(Context& context, const Request& request, Reply reply) {
  return submit_limit(context, request, reply, std::nullopt);
}

constexpr std::array limit_table = {
    Route{Method::Get, "/api/vhost-limits", Access::Management, list_vhost_limits, "List the limits of vhosts",
          list_options},
    Route{Method::Get, "/api/vhost-limits/{vhost}", Access::Management, list_vhost_limits, "List a vhost's limits",
          list_options},
    Route{Method::Put, "/api/vhost-limits/{vhost}/{name}", Access::Administrator, put_limit,
          "Set max-connections or max-queues; a negative value is no limit", "", R"({"value":1000})"},
    Route{Method::Delete, "/api/vhost-limits/{vhost}/{name}", Access::Administrator, delete_limit,
          "Lift a vhost's limit"},
    Route{Method::Get, "/api/user-limits", Access::Administrator, list_user_limits, "List the limits of users",
          list_options},
    Route{Method::Get, "/api/user-limits/{user}", Access::Administrator, list_user_limits, "List a user's limits",
          list_options},
    Route{Method::Put, "/api/user-limits/{user}/{name}", Access::Administrator, put_limit,
          "Set max-connections or max-channels; a negative value is no limit", "", R"({"value":100})"},
    Route{Method::Delete, "/api/user-limits/{user}/{name}", Access::Administrator, delete_limit, "Lift a user's limit"},
};

}  // namespace

Routes limit_routes() { return limit_table; }

}  // namespace warren::web
