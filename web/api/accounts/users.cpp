// Users, their tags and their passwords.
#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "server/access/authenticator.hpp"
#include "server/node/node.hpp"
#include "web/api/handling.hpp"
#include "web/api/routes.hpp"
#include "web/list.hpp"

namespace warren::web {
namespace {

Json describe_user(const server::User& user) {
  return {{"name", user.name},
          {"tags", user.tags},
          {"password_hash", user.password.hash},
          {"hashing_algorithm", user.password.algorithm},
          {"limits", user.limits}};
}

Result<> list_users(Context& context, const Request& request, Reply reply) {
  Json users = Json::array();
  const auto catalog = context.node.metadata().read();
  for (const auto& [name, user] : catalog->users) users.push_back(describe_user(user));
  return reply_with_list(request, reply, users);
}

Result<> list_users_without_permissions(Context& context, const Request& request, Reply reply) {
  Json users = Json::array();
  const auto catalog = context.node.metadata().read();
  for (const auto& entry : catalog->users) {
    const auto admits = [&](const auto& vhost) { return vhost.second.permissions.contains(entry.first); };
    if (std::ranges::none_of(catalog->vhosts, admits)) users.push_back(describe_user(entry.second));
  }
  return reply_with_list(request, reply, users);
}

Result<> show_user(Context& context, const Request& request, Reply reply) {
  const auto catalog = context.node.metadata().read();
  const server::User* user = catalog->user(request.at("user"));
  if (!user) return not_found();
  return reply_with_item(request, with_tag(reply, tag_of(*user)), describe_user(*user));
}

Result<> put_user(Context& context, const Request& request, Reply reply) {
  const auto body = request.json();
  WARREN_TRY(body);
  const auto tags = tags_field(*body, "tags");
  const auto password = text_field(*body, "password", "");
  const auto hash = text_field(*body, "password_hash", "");
  const auto algorithm_name = text_field(*body, "hashing_algorithm", "");
  WARREN_TRY(tags);
  WARREN_TRY(password);
  WARREN_TRY(hash);
  WARREN_TRY(algorithm_name);
  server::PutUser command{.name = request.at("user"), .tags = *tags};

  if (!password->empty()) {
    if (!hash->empty()) return Error{ErrorCode::Invalid, "Give 'password' or 'password_hash', not both."};
    if (context.rehearsal) {
      // An open dialog asks again and again, and a real hash would take the hashing thread from logins each time.
      command.password = server::Password{"not hashed in a preview"};
      return submit_put(context, request, command, reply);
    }
    const auto store = [&context, request, command, reply](server::Password stored) mutable {
      command.password = std::move(stored);
      reply.fail_if(submit_put(context, request, command, reply));
    };
    context.node.authenticator().hash(*password, context.executor, context.lifetime.guard(store));
    return {};
  }
  if (body->contains("password") || body->contains("password_hash")) {
    const auto algorithm = server::parse_hash_algorithm(algorithm_name->empty() ? "sha256" : *algorithm_name);
    WARREN_TRY(algorithm);
    const server::Password stored{.hash = *hash, .algorithm = std::string(name_of(*algorithm))};
    WARREN_TRY(check_password_hash(stored));
    command.password = stored;
  }
  return submit_put(context, request, command, reply);
}

Result<> delete_user(Context& context, const Request& request, Reply reply) {
  return submit_delete(context, request, server::DeleteUser{request.at("user")}, reply);
}

Result<> delete_users(Context& context, const Request& request, Reply reply) {
  const auto body = request.json();
  WARREN_TRY(body);
  const auto names = tags_field(*body, "users");
  WARREN_TRY(names);
  const std::optional<std::vector<std::string>>& listed = *names;
  if (!listed) return Error{ErrorCode::Invalid, "The body needs 'users' as a list of names."};
  server::Batch batch;
  for (const std::string& name : *listed) batch.steps.push_back({server::DeleteUser{name}, name});
  submit(context, request, std::move(batch), reply, reply.when_done());
  return {};
}

constexpr std::array user_table = {
    Route{Method::Get, "/api/users", Access::Administrator, list_users, "List the users", list_options},
    Route{Method::Get, "/api/users/without-permissions", Access::Administrator, list_users_without_permissions,
          "List the users who may use no vhost", list_options},
    Route{Method::Post, "/api/users/bulk-delete", Access::Administrator, delete_users, "Delete several users at once",
          "", R"({"users":["billing","shipping"]})"},
    Route{Method::Get, "/api/users/{user}", Access::Administrator, show_user, "Show a user", "columns"},
    Route{Method::Put, "/api/users/{user}", Access::Administrator, put_user,
          "Create or change a user; what the body leaves out stays as it is", "",
          R"({"password":"a long secret","tags":["management"]})"},
    Route{Method::Delete, "/api/users/{user}", Access::Administrator, delete_user,
          "Delete a user and close their connections"},
};

}  // namespace

Routes user_routes() { return user_table; }

}  // namespace warren::web
