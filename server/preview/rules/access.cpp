// Whose logins, tags and permissions a change takes away or replaces.
#include <fmt/core.h>

#include <algorithm>

#include "base/spelling.hpp"
#include "server/catalog/checks.hpp"
#include "server/preview/rules/rules.hpp"

namespace warren::server {
namespace {

constexpr Wording user_deleted{"users_deleted", Severity::Warning,
                               "{items} will be deleted, with their permissions and limits."};
constexpr Wording password_replaced{"users_replaced", Severity::Warning, "The password of {items} will be replaced."};
constexpr Wording tag_removed{"tags_removed", Severity::Warning, "{items} will lose the tag {what}."};
constexpr Wording tag_granted{"tags_granted", Severity::Info, "{items} will gain the tag {what}."};
constexpr Wording administrator_made{"tags_granted", Severity::Warning,
                                     "{items} will gain the tag administrator, and with it every right."};
constexpr Wording unknown_tag_granted{"tags_granted", Severity::Warning, "{items} will gain the tag {what}"};
constexpr Wording own_login_ends{"own_login_ends", Severity::Warning, "You are {items}, and will be logged out."};
constexpr Wording locked_out{"users_locked_out", Severity::Warning, "{items} will be locked out of vhost '{what}'."};
constexpr Wording permission_replaced{"permissions_replaced", Severity::Warning,
                                      "The permissions of {items} in vhost '{what}' will be replaced."};
constexpr Wording permission_granted{"permissions_granted", Severity::Info, "{items} will be let into vhost '{what}'."};
constexpr Wording topics_limited{"permissions_replaced", Severity::Warning,
                                 "{items} will be limited to some routing keys on {what}."};
constexpr Wording topics_freed{"permissions_replaced", Severity::Warning,
                               "{items} will be able to use any routing key on {what}."};

std::string patterns_of(const Permission& permission) {
  return fmt::format("configure '{}', write '{}', read '{}'", permission.configure.text(), permission.write.text(),
                     permission.read.text());
}

// Any word may be a tag, as in RabbitMQ. One that Warren does not know is more often misspelt than meant.
void note_granted_tag(const std::string& tag, const Affected& user, Findings& findings) {
  const std::vector<std::string_view> known{"administrator", "monitoring", "policymaker", "management", "impersonator"};
  if (std::ranges::count(known, tag) > 0) {
    return findings.add(tag == "administrator" ? administrator_made : tag_granted, user, tag);
  }
  const auto meant = text::nearest(tag, known);
  findings.add(
      unknown_tag_granted, user,
      fmt::format("'{}', which gives no rights.{}", tag, meant ? fmt::format(" Did you mean {}?", *meant) : ""));
}

void find_granted_tags(const User* before, const User& after, Findings& findings) {
  for (const std::string& tag : after.tags) {
    if (before && std::ranges::count(before->tags, tag) > 0) continue;
    note_granted_tag(tag, {"user", "", after.name}, findings);
  }
}

void compare_users(const Change& change, const User& before, const User* after, Findings& findings) {
  const Affected user{"user", "", before.name};
  const bool login_ends = !after || after->password != before.password || after->tags.empty();
  if (login_ends && before.name == change.circumstances.caller) findings.add(own_login_ends, user);
  if (!after) return findings.add(user_deleted, user);

  if (after->password != before.password) findings.add(password_replaced, user);
  for (const std::string& tag : before.tags) {
    if (std::ranges::count(after->tags, tag) == 0) findings.add(tag_removed, user, tag);
  }
}

void compare_permissions(const Change& change, const Vhost& before, const Vhost& after, Findings& findings) {
  for (const auto& [user, old] : before.permissions) {
    if (!change.after.user(user)) continue;
    const Permission* now = find_named(after.permissions, user);
    if (!now) {
      findings.add(locked_out, {"user", "", user}, after.name);
    } else if (patterns_of(*now) != patterns_of(old)) {
      findings.add(permission_replaced, {"user", "", user, {}, patterns_of(*now)}, after.name);
    }
  }
  for (const auto& [user, now] : after.permissions) {
    if (!before.permissions.contains(user)) {
      findings.add(permission_granted, {"user", "", user, {}, patterns_of(now)}, after.name);
    }
  }
}

const TopicPermission* topic_permission_in(const Vhost& vhost, const std::string& user, const std::string& exchange) {
  const ByName<TopicPermission>* of_user = find_named(vhost.topic_permissions, user);
  return of_user ? find_named(*of_user, exchange) : nullptr;
}

void compare_topic_permissions(const Change& change, const Vhost& before, const Vhost& after, Findings& findings) {
  for (const auto& [user, by_exchange] : after.topic_permissions) {
    for (const auto& [exchange, now] : by_exchange) {
      const TopicPermission* old = topic_permission_in(before, user, exchange);
      if (old && old->write == now.write && old->read == now.read) continue;
      findings.add(topics_limited, {"user", "", user}, describe(Resource::Exchange, after.name, exchange));
    }
  }
  for (const auto& [user, by_exchange] : before.topic_permissions) {
    if (!change.after.user(user)) continue;
    for (const auto& [exchange, old] : by_exchange) {
      if (topic_permission_in(after, user, exchange)) continue;
      findings.add(topics_freed, {"user", "", user}, describe(Resource::Exchange, after.name, exchange));
    }
  }
}

}  // namespace

void find_access_effects(const Change& change, Findings& findings) {
  for (const auto& [name, user] : change.before.users) compare_users(change, user, change.after.user(name), findings);
  for (const auto& [name, user] : change.after.users) find_granted_tags(change.before.user(name), user, findings);
  for (const auto& [name, before] : change.before.vhosts) {
    const Vhost* after = change.after.vhost(name);
    if (!after) continue;
    compare_permissions(change, before, *after, findings);
    compare_topic_permissions(change, before, *after, findings);
  }
}

bool takes_access_away(const Catalog& before, const Catalog& after) {
  for (const auto& [name, old_vhost] : before.vhosts) {
    const Vhost* vhost = after.vhost(name);
    if (!vhost) return true;
    for (const auto& [user, old] : old_vhost.permissions) {
      const Permission* now = find_named(vhost->permissions, user);
      if (!now || now->read.text() != old.read.text()) return true;
    }
  }
  return std::ranges::any_of(before.users, [&](const auto& entry) { return !after.user(entry.first); });
}

}  // namespace warren::server
