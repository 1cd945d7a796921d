// The commands for vhosts, users and permissions.
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "server/catalog/apply/apply.hpp"
#include "server/catalog/apply/catalog_notices.hpp"
#include "server/catalog/apply/unfinished.hpp"
#include "server/catalog/checks.hpp"

namespace warren::server {
namespace {

PutPermission everything(const std::string& vhost, const std::string& user) { return {vhost, user, ".*", ".*", ".*"}; }

// Tags are stored as JSON, which would alter other bytes.
Result<> check_tags(const std::optional<std::vector<std::string>>& tags) {
  if (!tags || std::ranges::all_of(*tags, text::is_utf8)) return {};
  return Error{ErrorCode::Invalid, "tags must be UTF-8"};
}

Result<Vhost*> vhost_to_grant(Editor& editor, const std::string& vhost, const std::string& user) {
  Vhost* found = editor.vhost(vhost);
  if (!found) return Error{ErrorCode::Invalid, vhost_not_found(vhost).message};
  if (!editor.catalog().user(user)) return Error{ErrorCode::Invalid, fmt::format("user '{}' does not exist", user)};
  return found;
}

Result<> compile_right(Editor& editor, std::string_view right, std::string_view source, Pattern& pattern) {
  if (source.empty()) return {};
  auto compiled = editor.pattern(source);
  if (!compiled) return Error{ErrorCode::Invalid, fmt::format("{}: {}", right, compiled.error().message)};
  pattern = std::move(*compiled);
  return {};
}

bool revoke_permission(Editor& editor, Vhost& vhost, const std::string& user) {
  const Permission* revoked = find_named(vhost.permissions, user);
  if (!revoked) return false;
  editor.erase(row_of(vhost, user, *revoked));
  vhost.permissions.erase(user);
  editor.changes().restricted_users.push_back(user);
  return true;
}

bool revoke_topics(Editor& editor, Vhost& vhost, const std::string& user, const std::optional<std::string>& exchange) {
  if (!vhost.topic_permissions.contains(user)) return false;
  ByName<TopicPermission>& held = vhost.topic_permissions.edit(user);
  const auto revoked = std::erase_if(held, [&](const auto& entry) {
    if (exchange && *exchange != entry.first) return false;
    editor.erase(row_of(vhost, user, entry.first, entry.second));
    return true;
  });
  if (held.empty()) vhost.topic_permissions.erase(user);
  return revoked > 0;
}

void erase_settings_rows(Editor& editor, const Vhost& vhost) {
  for (const auto& [user, permission] : vhost.permissions) editor.erase(row_of(vhost, user, permission));
  for (const auto& [user, by_exchange] : vhost.topic_permissions) {
    for (const auto& [exchange, permission] : by_exchange) editor.erase(row_of(vhost, user, exchange, permission));
  }
  for (const auto& [component, by_name] : vhost.parameters) {
    for (const auto& [name, json] : by_name) editor.erase(parameter_row(vhost, component, name, json));
  }
  for (const PolicyKind kind : {PolicyKind::Regular, PolicyKind::Operator}) {
    for (const auto& [name, policy] : vhost.policies_of(kind)) editor.erase(row_of(vhost, kind, policy));
  }
}

}  // namespace

std::string expand_topic_pattern(std::string pattern, const PutTopicPermission& command) {
  if (pattern.empty()) return "^$";
  const std::pair<std::string_view, std::string> variables[] = {{"{username}", Pattern::literal(command.user)},
                                                                {"{vhost}", Pattern::literal(command.vhost)}};
  for (const auto& [variable, value] : variables) {
    for (auto at = pattern.find(variable); at != std::string::npos; at = pattern.find(variable, at + value.size())) {
      pattern.replace(at, variable.size(), value);
    }
  }
  return pattern;
}

Result<Outcome> apply(Editor& editor, const Seed& command) {
  Catalog& catalog = editor.catalog();
  if (catalog.seeded) return Outcome{.existed = true};

  WARREN_TRY(apply(editor, PutUser{command.user, command.password, std::vector<std::string>{"administrator"}}));
  User& user = catalog.users.edit(command.user);
  user.loopback_only = command.loopback_only;
  user.default_password = command.default_password;
  editor.save(row_of(user));

  const std::string name = command.cluster_name.empty() ? "warren@" + catalog.node_name(editor.context().proposer.node)
                                                        : command.cluster_name;
  WARREN_TRY(apply(editor, SetGlobalParameter{"cluster_name", nlohmann::json(text::repair_utf8(name)).dump()}));
  WARREN_TRY(apply(editor, PutVhost{.name = "/", .description = "Default virtual host"}));
  WARREN_TRY(apply(editor, everything("/", command.user)));
  catalog.seeded = true;
  editor.save(counter_row("seeded", 1));
  return Outcome{};
}

Result<Outcome> apply(Editor& editor, const PutVhost& command) {
  WARREN_TRY(check_name("a vhost's name", command.name));
  WARREN_TRY(check_tags(command.tags));
  if (editor.catalog().is_being_deleted(command.name)) {
    return Error{ErrorCode::Unavailable, fmt::format("vhost '{}' is still being deleted", command.name)};
  }
  const auto [entry, created] = editor.catalog().vhosts.try_emplace(command.name);
  Vhost& vhost = entry->second;
  vhost.name = command.name;
  vhost.description = command.description.value_or(vhost.description);
  vhost.tags = command.tags.value_or(vhost.tags);
  vhost.tracing = command.tracing.value_or(vhost.tracing);
  vhost.default_queue_type = command.default_queue_type.value_or(vhost.default_queue_type);
  editor.save(row_of(vhost));
  if (!created) return Outcome{.existed = true};

  add_standard_exchanges(editor, vhost, editor.catalog().level);
  if (editor.catalog().user(command.creator)) WARREN_TRY(apply(editor, everything(command.name, command.creator)));
  return Outcome{};
}

void add_standard_exchanges(Editor& editor, Vhost& vhost, FeatureLevel level) {
  for (const Exchange& exchange : standard_exchanges(vhost.name, level)) {
    if (!vhost.exchanges.contains(exchange.name)) editor.add_exchange(vhost, exchange);
  }
}

Result<Outcome> apply(Editor& editor, const DeleteVhost& command) {
  Vhost* vhost = editor.vhost(command.name);
  if (!vhost) return Outcome{};
  if (editor.context().decisions.defers(command.name)) {
    leave_unfinished(editor, command.name, UnfinishedChange::Stage::Deletion);
    editor.changes().deleted_vhosts.push_back(command.name);  // Its clients are closed at once.
  } else {
    remove_vhost(editor, *vhost);
  }
  return Outcome{.existed = true};
}

std::size_t revoke_some_permissions(Editor& editor, Vhost& vhost, std::size_t most) {
  std::size_t users = 0;
  for (; users < most && !(vhost.permissions.empty() && vhost.topic_permissions.empty()); ++users) {
    const std::string user =
        vhost.permissions.empty() ? vhost.topic_permissions.begin()->first : vhost.permissions.begin()->first;
    revoke_permission(editor, vhost, user);
    revoke_topics(editor, vhost, user, std::nullopt);
  }
  return users;
}

void remove_vhost(Editor& editor, Vhost& vhost) {
  const std::string name = vhost.name;
  while (!vhost.queues.empty()) editor.remove_queue(vhost.queues.begin()->second->id);
  while (!vhost.exchanges.empty()) editor.remove_exchange(vhost, vhost.exchanges.begin()->first);
  editor.sweep(vhost);
  erase_settings_rows(editor, vhost);
  std::erase_if(editor.catalog().jobs, [&](const auto& entry) {
    if (entry.second->vhost == name) editor.erase(row_of(*entry.second));
    return entry.second->vhost == name;
  });
  forget_unfinished(editor, name);
  editor.erase(row_of(vhost));
  editor.notify([&] { return notice::vhost_deleted(vhost); });
  editor.catalog().vhosts.erase(name);
  editor.changes().deleted_vhosts.push_back(name);
}

Result<Outcome> apply(Editor& editor, const PutUser& command) {
  WARREN_TRY(check_name("a user's name", command.name));
  WARREN_TRY(check_tags(command.tags));
  const bool created = !editor.catalog().user(command.name);
  if (created) editor.catalog().users.put(command.name, {.name = command.name});
  User& user = editor.catalog().users.edit(command.name);
  // RabbitMQ's exports carry guest with its well-known password, which importing must not open to the network.
  if (created) user.loopback_only = command.name == "guest";
  if (command.password && *command.password != user.password) {
    user.password = *command.password;
    user.default_password = command.default_password;
  }
  user.tags = command.tags.value_or(user.tags);
  editor.save(row_of(user));
  return Outcome{.existed = !created};
}

Result<Outcome> apply(Editor& editor, const DeleteUser& command) {
  const User* removed = editor.catalog().user(command.name);
  if (!removed) return Outcome{};
  for (auto& [name, vhost] : editor.catalog().vhosts) {
    revoke_permission(editor, vhost, command.name);
    revoke_topics(editor, vhost, command.name, std::nullopt);
  }
  editor.erase(row_of(*removed));
  editor.catalog().users.erase(command.name);
  editor.changes().deleted_users.push_back(command.name);
  return Outcome{.existed = true};
}

Result<Outcome> apply(Editor& editor, const LogOut& command) {
  if (!editor.catalog().user(command.user)) return Outcome{};
  User& user = editor.catalog().users.edit(command.user);
  auto& logouts = user.logouts;
  logouts.insert(command.expiry);
  while (logouts.size() > User::logouts_kept || (!logouts.empty() && *logouts.begin() <= editor.context().time)) {
    logouts.erase(logouts.begin());
  }
  editor.save(row_of(user));
  return Outcome{.existed = true};
}

Result<Outcome> apply(Editor& editor, const PutPermission& command) {
  const auto vhost = vhost_to_grant(editor, command.vhost, command.user);
  WARREN_TRY(vhost);
  Permission permission;
  WARREN_TRY(compile_right(editor, "configure", command.configure, permission.configure));
  WARREN_TRY(compile_right(editor, "write", command.write, permission.write));
  WARREN_TRY(compile_right(editor, "read", command.read, permission.read));
  editor.save(row_of(**vhost, command.user, permission));
  const bool existed = (*vhost)->permissions.contains(command.user);
  (*vhost)->permissions.put(command.user, std::move(permission));
  if (existed) editor.changes().restricted_users.push_back(command.user);
  return Outcome{.existed = existed};
}

Result<Outcome> apply(Editor& editor, const DeletePermission& command) {
  Vhost* vhost = editor.vhost(command.vhost);
  return Outcome{.existed = vhost != nullptr && revoke_permission(editor, *vhost, command.user)};
}

Result<Outcome> apply(Editor& editor, const PutTopicPermission& command) {
  const auto vhost = vhost_to_grant(editor, command.vhost, command.user);
  WARREN_TRY(vhost);
  TopicPermission permission{.write = command.write, .read = command.read};
  WARREN_TRY(compile_right(editor, "write", expand_topic_pattern(command.write, command), permission.expanded_write));
  WARREN_TRY(compile_right(editor, "read", expand_topic_pattern(command.read, command), permission.expanded_read));
  editor.save(row_of(**vhost, command.user, command.exchange, permission));
  if (!(*vhost)->topic_permissions.contains(command.user)) (*vhost)->topic_permissions.put(command.user, {});
  auto& by_exchange = (*vhost)->topic_permissions.edit(command.user);
  return Outcome{.existed = !by_exchange.insert_or_assign(command.exchange, std::move(permission)).second};
}

Result<Outcome> apply(Editor& editor, const DeleteTopicPermission& command) {
  Vhost* vhost = editor.vhost(command.vhost);
  return Outcome{.existed = vhost != nullptr && revoke_topics(editor, *vhost, command.user, command.exchange)};
}

}  // namespace warren::server
