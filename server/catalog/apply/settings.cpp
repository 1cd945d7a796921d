// Policies, parameters and limits.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "server/catalog/apply/apply.hpp"
#include "server/catalog/apply/sharding.hpp"
#include "server/catalog/apply/unfinished.hpp"
#include "server/catalog/checks.hpp"
#include "server/catalog/policies/min_zones.hpp"
#include "server/catalog/policies/policies.hpp"
#include "server/catalog/policies/policy_keys.hpp"
#include "server/routing/arguments.hpp"

namespace warren::server {
namespace {

ByName<Policy>& policies_to_edit(Vhost& vhost, PolicyKind kind) {
  return kind == PolicyKind::Regular ? vhost.policies : vhost.operator_policies;
}

void reassign_policies(Editor& editor, const Vhost& vhost, const Queue& before) {
  Queue after = before;
  editor.assign_policies(after, vhost);
  if (after.settings != before.settings || after.policy != before.policy ||
      after.operator_policy != before.operator_policy) {
    editor.replace_queue(std::move(after));
  }
}

// Reassigns policies after one has changed. Only what that policy governed or now matches can be affected.
void reapply_policy(Editor& editor, Vhost& vhost, PolicyKind kind, const std::string& name) {
  if (editor.context().decisions.defers(vhost.name)) {
    return leave_unfinished(editor, vhost.name, UnfinishedChange::Stage::ExchangePolicies);
  }
  const Policy* policy = find_named(vhost.policies_of(kind), name);
  const auto is_affected = [&](const std::string& in_force, const auto& object) {
    return in_force == name || editor.may_reassign(vhost, target_of(object), policy);
  };
  for (const auto& [queue_name, queue] : ManyByName<QueuePtr>(vhost.queues)) {
    if (is_affected(kind == PolicyKind::Regular ? queue->policy : queue->operator_policy, *queue)) {
      reassign_policies(editor, vhost, *queue);
    }
  }
  if (kind == PolicyKind::Operator) return;
  for (const auto& [exchange_name, exchange] : ManyByName<Exchange>(vhost.exchanges)) {
    if (is_affected(exchange.policy, exchange)) reassign_exchange(editor, vhost, exchange_name);
  }
}

void record_policy_event(Editor& editor, const auto& command, std::string_view verb, std::string_view detail) {
  const std::string_view what = command.kind == PolicyKind::Operator ? "operator policy" : "policy";
  editor.record({.kind = EventKind::Policy,
                 .action = fmt::format("policy_{}", verb),
                 .vhost = command.vhost,
                 .name = command.name,
                 .author = command.author,
                 .text = fmt::format("{} '{}' in vhost '{}' was {}{}{}{}", what, command.name, command.vhost, verb,
                                     command.author.empty() ? "" : " by ", command.author, detail)});
}

// Below its level, a node of release 0.1 applies the same command. That knows two of the keys, and only in an import.
Result<> check_federation(Editor& editor, const PutPolicy& command) {
  for (const auto& [key, value] : command.definition) {
    if (!is_federation_key(key)) continue;
    const bool is_pattern = key == upstream_pattern_key;
    if (editor.catalog().level < feature::bridges && (is_pattern || !command.imported)) {
      return Error{ErrorCode::Invalid, fmt::format("'{}' can be used once every node has been upgraded", key)};
    }
    if (!is_pattern) continue;
    const Result<Pattern> pattern = editor.pattern(plain_text(value));
    if (!pattern) return Error{ErrorCode::Invalid, fmt::format("{}: {}", key, pattern.error().message)};
  }
  return {};
}

Result<> check_parameter(const std::string& name, const std::optional<std::string>& json) {
  if (!json) return {};
  WARREN_TRY(check_name("a parameter's name", name));
  if (nlohmann::json::accept(*json)) return {};
  return Error{ErrorCode::Invalid, fmt::format("the value of '{}' is not JSON", name)};
}

// Returns whether the name had a value before.
template <class T>
bool assign_or_erase(ByName<T>& values, const std::string& name, const std::optional<T>& value) {
  return value ? !values.insert_or_assign(name, *value).second : values.erase(name) > 0;
}

Result<Outcome> set_limit(Editor& editor, auto& subject, const SetLimit& command, std::string_view other_name) {
  if (command.name != "max-connections" && command.name != other_name) {
    return Error{ErrorCode::Invalid,
                 fmt::format("'{}' is not a limit. The limits are max-connections and {}", command.name, other_name)};
  }
  const bool existed = assign_or_erase(subject.limits, command.name, command.value);
  editor.save(row_of(subject));
  return Outcome{.existed = existed};
}

}  // namespace

void reassign_queue(Editor& editor, const Vhost& vhost, const std::string& name) {
  reassign_policies(editor, vhost, *vhost.queues.at(name));
}

void reassign_exchange(Editor& editor, Vhost& vhost, const std::string& name) {
  Exchange& exchange = vhost.exchanges.edit(name);
  editor.assign_policies(exchange, vhost);
  editor.save(row_of(vhost, exchange));
  if (exchange.delay_queue) reassign_policies(editor, vhost, *editor.catalog().queue(exchange.delay_queue));
  make_shards(editor, vhost, exchange);
}

Result<Outcome> apply(Editor& editor, const PutPolicy& command) {
  Vhost* vhost = editor.vhost(command.vhost);
  if (!vhost) return vhost_not_found(command.vhost);
  const auto policy = make_policy(command, editor.pattern(command.pattern));
  WARREN_TRY(policy);
  WARREN_TRY(check_federation(editor, command));
  WARREN_TRY(check_min_zones(editor.catalog(), command.definition));
  if (editor.catalog().level < feature::timeout_policies && !command.imported &&
      find_field(command.definition, "consumer-timeout")) {
    return Error{ErrorCode::Invalid, "'consumer-timeout' needs feature level 2: finish the upgrade first"};
  }
  if (editor.catalog().level < feature::streams && !command.imported) {
    for (const Field& key : command.definition) {
      if (!is_stream_key(key.name)) continue;
      return Error{ErrorCode::Invalid, fmt::format("'{}' needs feature level 2: finish the upgrade first", key.name)};
    }
  }

  ByName<Policy>& policies = policies_to_edit(*vhost, command.kind);
  const Policy* before = find_named(policies, command.name);
  const Outcome outcome{.existed = before != nullptr};
  if (!before || !same_policy(*before, *policy)) {
    record_policy_event(
        editor, command, "set",
        fmt::format(": {} matching '{}' get {} at priority {}",
                    command.apply_to == "all" ? "queues and exchanges" : command.apply_to, command.pattern,
                    plain_text(FieldValue::table(command.definition)), command.priority));
  }
  policies[command.name] = *policy;
  editor.save(row_of(*vhost, command.kind, *policy));
  reapply_policy(editor, *vhost, command.kind, command.name);
  return outcome;
}

Result<Outcome> apply(Editor& editor, const DeletePolicy& command) {
  Vhost* vhost = editor.vhost(command.vhost);
  if (!vhost) return Outcome{};
  const auto removed = policies_to_edit(*vhost, command.kind).extract(command.name);
  if (!removed) return Outcome{};
  editor.erase(row_of(*vhost, command.kind, removed.mapped()));
  record_policy_event(editor, command, "deleted", "");
  reapply_policy(editor, *vhost, command.kind, command.name);
  return Outcome{.existed = true};
}

Result<Outcome> apply(Editor& editor, const SetParameter& command) {
  Vhost* vhost = editor.vhost(command.vhost);
  if (!vhost) return vhost_not_found(command.vhost);
  WARREN_TRY(check_parameter(command.name, command.json));

  auto& by_name = vhost->parameters[command.component];
  const bool existed = assign_or_erase(by_name, command.name, command.json);
  if (by_name.empty()) vhost->parameters.erase(command.component);
  if (!command.json || command.stopped == true) {
    vhost->started.erase({command.component, command.name});
  } else if (can_be_started(command.component) && editor.catalog().level >= feature::bridges &&
             (!existed || command.stopped == false)) {
    vhost->started.emplace(command.component, command.name);
  }
  TableRow row = parameter_row(*vhost, command.component, command.name, command.json.value_or(""));
  command.json ? editor.save(std::move(row)) : editor.erase(std::move(row));
  return Outcome{.existed = existed};
}

Result<Outcome> apply(Editor& editor, const SetGlobalParameter& command) {
  WARREN_TRY(check_parameter(command.name, command.json));
  const bool existed = assign_or_erase(editor.catalog().global_parameters, command.name, command.json);
  TableRow row = global_parameter_row(command.name, command.json.value_or(""));
  command.json ? editor.save(std::move(row)) : editor.erase(std::move(row));
  return Outcome{.existed = existed};
}

Result<Outcome> apply(Editor& editor, const SetLimit& command) {
  if (command.scope == LimitScope::Vhost) {
    Vhost* vhost = editor.vhost(command.subject);
    if (!vhost) return vhost_not_found(command.subject);
    return set_limit(editor, *vhost, command, "max-queues");
  }
  if (!editor.catalog().user(command.subject)) {
    return Error{ErrorCode::Invalid, fmt::format("user '{}' does not exist", command.subject)};
  }
  return set_limit(editor, editor.catalog().users.edit(command.subject), command, "max-channels");
}

}  // namespace warren::server
