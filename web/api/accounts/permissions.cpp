// What each user may do in each vhost, and with which routing keys on its topic exchanges.
#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "server/definitions/export.hpp"
#include "server/node/node.hpp"
#include "web/api/handling.hpp"
#include "web/api/routes.hpp"
#include "web/list.hpp"

namespace warren::web {
namespace {

using GrantLister = Json (*)(const server::Vhost&);

// Those of the path's vhost and user, as far as it names them. If it names both, there must be some.
Result<Json> grants_in_scope(const server::Catalog& catalog, const Request& request, GrantLister list) {
  const auto user = request.find("user");
  if (user && !catalog.user(*user)) return not_found();
  Json grants = Json::array();
  for (const server::Vhost* vhost : vhosts_in_scope(catalog, request)) {
    for (Json& grant : list(*vhost)) {
      if (!user || grant["user"] == *user) grants.push_back(std::move(grant));
    }
  }
  if (grants.empty() && user && request.find("vhost")) return not_found();
  return grants;
}

template <GrantLister list>
Result<> list_grants(Context& context, const Request& request, Reply reply) {
  const auto grants = grants_in_scope(*context.node.metadata().read(), request, list);
  WARREN_TRY(grants);
  return reply_with_list(request, reply, *grants);
}

Result<> show_permission(Context& context, const Request& request, Reply reply) {
  const auto catalog = context.node.metadata().read();
  const auto grants = grants_in_scope(*catalog, request, server::permissions_to_json);
  WARREN_TRY(grants);
  const server::Permission& held = catalog->vhost(request.at("vhost"))->permissions.at(request.at("user"));
  return reply_with_item(request, with_tag(reply, tag_of(held)), grants->front());
}

Result<> show_topic_permissions(Context& context, const Request& request, Reply reply) {
  const auto catalog = context.node.metadata().read();
  const auto grants = grants_in_scope(*catalog, request, server::topic_permissions_to_json);
  WARREN_TRY(grants);
  const auto& held = catalog->vhost(request.at("vhost"))->topic_permissions.at(request.at("user"));
  return reply_with_list(request, with_tag(reply, server::tag_of(held)), *grants);
}

// RabbitMQ's clients expect 400 here, not 404.
Result<Json> read_grant(Context& context, const Request& request) {
  if (context.node.metadata().read()->user(request.at("user"))) return request.json();
  return Error{ErrorCode::Invalid, fmt::format("There is no user '{}'.", request.at("user"))};
}

Result<> put_permission(Context& context, const Request& request, Reply reply) {
  const auto body = read_grant(context, request);
  WARREN_TRY(body);
  const auto configure = text_field(*body, "configure");
  const auto write = text_field(*body, "write");
  const auto read = text_field(*body, "read");
  WARREN_TRY(configure);
  WARREN_TRY(write);
  WARREN_TRY(read);
  return submit_put(context, request,
                    server::PutPermission{request.at("vhost"), request.at("user"), *configure, *write, *read}, reply);
}

Result<> put_topic_permission(Context& context, const Request& request, Reply reply) {
  const auto body = read_grant(context, request);
  WARREN_TRY(body);
  const auto exchange = text_field(*body, "exchange");
  const auto write = text_field(*body, "write");
  const auto read = text_field(*body, "read");
  WARREN_TRY(exchange);
  WARREN_TRY(write);
  WARREN_TRY(read);
  return submit_put(context, request,
                    server::PutTopicPermission{request.at("vhost"), request.at("user"), *exchange, *write, *read},
                    reply);
}

Result<> delete_permission(Context& context, const Request& request, Reply reply) {
  return submit_delete(context, request, server::DeletePermission{request.at("vhost"), request.at("user")}, reply);
}

Result<> delete_topic_permission(Context& context, const Request& request, Reply reply) {
  return submit_delete(context, request,
                       server::DeleteTopicPermission{request.at("vhost"), request.at("user"), request.find("exchange")},
                       reply);
}

constexpr std::array permission_table = {
    Route{Method::Get, "/api/permissions", Access::Administrator, list_grants<server::permissions_to_json>,
          "List the permissions", list_options},
    Route{Method::Get, "/api/users/{user}/permissions", Access::Administrator, list_grants<server::permissions_to_json>,
          "List a user's permissions", list_options},
    Route{Method::Get, "/api/vhosts/{vhost}/permissions", Access::Administrator,
          list_grants<server::permissions_to_json>, "List the permissions in a vhost", list_options},
    Route{Method::Get, "/api/permissions/{vhost}/{user}", Access::Administrator, show_permission,
          "Show a user's permissions in a vhost", "columns"},
    Route{Method::Put, "/api/permissions/{vhost}/{user}", Access::Administrator, put_permission,
          "Set a user's permissions in a vhost", "", R"({"configure":"^billing\\.","write":".*","read":".*"})"},
    Route{Method::Delete, "/api/permissions/{vhost}/{user}", Access::Administrator, delete_permission,
          "Take a user's permissions in a vhost away"},

    Route{Method::Get, "/api/topic-permissions", Access::Administrator, list_grants<server::topic_permissions_to_json>,
          "List the topic permissions", list_options},
    Route{Method::Get, "/api/users/{user}/topic-permissions", Access::Administrator,
          list_grants<server::topic_permissions_to_json>, "List a user's topic permissions", list_options},
    Route{Method::Get, "/api/vhosts/{vhost}/topic-permissions", Access::Administrator,
          list_grants<server::topic_permissions_to_json>, "List the topic permissions in a vhost", list_options},
    Route{Method::Get, "/api/topic-permissions/{vhost}/{user}", Access::Administrator, show_topic_permissions,
          "List a user's topic permissions in a vhost", list_options},
    Route{Method::Put, "/api/topic-permissions/{vhost}/{user}", Access::Administrator, put_topic_permission,
          "Limit a user's routing keys on a topic exchange", "",
          R"({"exchange":"amq.topic","write":"^{username}\\.","read":".*"})"},
    Route{Method::Delete, "/api/topic-permissions/{vhost}/{user}", Access::Administrator, delete_topic_permission,
          "Lift all of a user's topic permissions in a vhost"},
    Route{Method::Delete, "/api/topic-permissions/{vhost}/{user}/{exchange}", Access::Administrator,
          delete_topic_permission, "Lift a user's topic permissions on one exchange"},
};

}  // namespace

Routes permission_routes() { return permission_table; }

}  // namespace warren::web
