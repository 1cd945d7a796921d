#include "server/catalog/precondition.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <variant>

#include "base/crypto.hpp"
#include "base/encodings.hpp"
#include "base/wire.hpp"
#include "server/routing/arguments.hpp"

namespace warren::server {
namespace {

// Every node compares tags while it applies a command, so what goes into one is part of the feature level's format.
std::string tag_from(const auto&... content) {
  constexpr std::size_t tag_bytes = 12;
  Buffer encoded;
  wire::Writer{encoded, highest_level}(content...);
  return text::to_base64_url(crypto::digest(crypto::Digest::Sha256, encoded.view()).substr(0, tag_bytes));
}

// The object that a command would change.
struct TaggedObject {
  std::string description;
  bool exists = false;
  std::string tag;  // Empty if it does not exist, unless it is one entry of a list that has a tag as a whole.
};

struct ObjectFinder {
  using Found = std::optional<TaggedObject>;

  const Catalog& catalog;

  Found operator()(const auto& /*other*/) const { return std::nullopt; }
  Found operator()(const PutUser& command) const { return user(command.name); }
  Found operator()(const DeleteUser& command) const { return user(command.name); }
  Found operator()(const PutVhost& command) const { return vhost(command.name); }
  Found operator()(const DeleteVhost& command) const { return vhost(command.name); }
  Found operator()(const PutPolicy& command) const { return policy(command); }
  Found operator()(const DeletePolicy& command) const { return policy(command); }
  Found operator()(const PutPermission& command) const { return permission(command); }
  Found operator()(const DeletePermission& command) const { return permission(command); }
  Found operator()(const PutTopicPermission& command) const { return topics(command, command.exchange); }
  Found operator()(const DeleteTopicPermission& command) const { return topics(command, command.exchange); }

  Found operator()(const SetParameter& command) const {
    const Vhost* host = catalog.vhost(command.vhost);
    return found(fmt::format("{} '{}' in vhost '{}'", command.component, command.name, command.vhost),
                 host ? host->parameter(command.component, command.name) : nullptr);
  }

  Found operator()(const SetGlobalParameter& command) const {
    return found(fmt::format("parameter '{}'", command.name), find_named(catalog.global_parameters, command.name));
  }

  Found operator()(const SetLimit& command) const {
    const auto limits_of = [](const auto* subject) { return subject ? &subject->limits : nullptr; };
    const Limits* limits = command.scope == LimitScope::Vhost ? limits_of(catalog.vhost(command.subject))
                                                              : limits_of(catalog.user(command.subject));
    TaggedObject object = found(fmt::format("a limit of '{}'", command.subject), limits);
    object.exists = limits != nullptr && limits->contains(command.name);
    return object;
  }

  Found user(const std::string& name) const { return found(fmt::format("user '{}'", name), catalog.user(name)); }
  Found vhost(const std::string& name) const { return found(fmt::format("vhost '{}'", name), catalog.vhost(name)); }

  Found policy(const auto& command) const {
    const Vhost* host = catalog.vhost(command.vhost);
    return found(fmt::format("{}policy '{}' in vhost '{}'", command.kind == PolicyKind::Operator ? "operator " : "",
                             command.name, command.vhost),
                 host ? find_named(host->policies_of(command.kind), command.name) : nullptr);
  }

  Found permission(const auto& command) const {
    const Vhost* host = catalog.vhost(command.vhost);
    return found(fmt::format("the permission of '{}' in vhost '{}'", command.user, command.vhost),
                 host ? find_named(host->permissions, command.user) : nullptr);
  }

  Found topics(const auto& command, const std::optional<std::string>& exchange) const {
    const Vhost* host = catalog.vhost(command.vhost);
    const auto* all = host ? find_named(host->topic_permissions, command.user) : nullptr;
    TaggedObject object =
        found(fmt::format("a topic permission of '{}' in vhost '{}'", command.user, command.vhost), all);
    object.exists = all != nullptr && (!exchange || all->contains(*exchange));
    return object;
  }

  template <class Record>
  static TaggedObject found(std::string description, const Record* record) {
    return {std::move(description), record != nullptr, record ? tag_of(*record) : ""};
  }
};

}  // namespace

std::string tag_of(const User& user) { return tag_from(user.password, user.tags); }
std::string tag_of(const Limits& limits) { return tag_from(limits); }
std::string tag_of(const std::string& parameter_json) { return tag_from(parameter_json); }

std::string tag_of(const Vhost& vhost) {
  return tag_from(vhost.description, vhost.tags, vhost.tracing, vhost.default_queue_type);
}

std::string tag_of(const Policy& policy) {
  return tag_from(policy.pattern.text(), policy.apply_to, policy.priority, canonical_form(policy.definition));
}

std::string tag_of(const Permission& permission) {
  return tag_from(permission.configure.text(), permission.write.text(), permission.read.text());
}

std::string tag_of(const ByName<TopicPermission>& by_exchange) {
  std::vector<std::string> content;
  for (const auto& [exchange, rights] : by_exchange)
    content.insert(content.end(), {exchange, rights.write, rights.read});
  return tag_from(content);
}

Result<> check_precondition(const Catalog& catalog, const Command& command, const Precondition& precondition) {
  if (precondition.empty()) return {};
  const std::optional<TaggedObject> object = std::visit(ObjectFinder{catalog}, command);
  if (!object) return Error{ErrorCode::Invalid, "this change cannot be made conditional"};

  const auto matches = [&](const std::string& tag) {
    return tag == "*" ? object->exists : !tag.empty() && tag == object->tag;
  };
  if (!precondition.if_match.empty() && std::ranges::none_of(precondition.if_match, matches)) {
    return Error{ErrorCode::Conflict, fmt::format("{} has been {} since it was read", object->description,
                                                  object->exists ? "changed" : "deleted")};
  }
  if (std::ranges::any_of(precondition.if_none_match, matches)) {
    return Error{ErrorCode::Conflict, object->description + " exists already"};
  }
  return {};
}

}  // namespace warren::server
