#include "server/definitions/fitting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <span>
#include <string_view>

#include "base/crypto.hpp"
#include "base/encodings.hpp"
#include "base/text.hpp"
#include "server/catalog/apply/sharding.hpp"
#include "server/catalog/checks.hpp"
#include "server/catalog/policies/policy_keys.hpp"
#include "server/catalog/policies/queue_arguments.hpp"
#include "server/routing/arguments.hpp"

namespace warren::server {
namespace {

struct Ceiling {
  std::string_view name;
  std::int64_t most = std::numeric_limits<std::int64_t>::max();
};

// Erlang's integers have no bound.
constexpr Ceiling key_ceilings[] = {
    {"message-ttl", max_period_ms}, {"expires", max_period_ms},
    {"ha-params", max_copies},      {"shards-per-node", max_shards_per_node},
    {"ha-sync-batch-size"},         {"max-length"},
    {"max-length-bytes"},           {"max-in-memory-length"},
    {"max-in-memory-bytes"},        {"delivery-limit"},
};
constexpr Ceiling argument_ceilings[] = {
    {"x-quorum-initial-group-size", std::numeric_limits<std::int32_t>::max()},
    {"x-max-length"},
    {"x-max-length-bytes"},
    {"x-max-in-memory-length"},
    {"x-max-in-memory-bytes"},
    {"x-delivery-limit"},
};

// RabbitMQ does not check these as it checks the others, or does not know them.
constexpr std::string_view unchecked_arguments[] = {
    "x-queue-master-locator",  "x-delivery-limit", "x-delayed-retry-min", "x-delayed-retry-max",
    "x-message-deduplication", "x-cache-size",     "x-cache-ttl"};

// A JSON integer that needs more than 64 bits arrives as a floating-point number.
bool exceeds(const FieldValue& value, std::int64_t most) {
  const auto* beyond_64_bits = std::get_if<double>(&value.value);
  return beyond_64_bits ? *beyond_64_bits >= 0x1p63 : value.as_integer().value_or(0) > most;
}

void lower_to_ceilings(FieldTable& table, std::span<const Ceiling> ceilings, std::vector<std::string>& changes) {
  for (auto& [name, value] : table) {
    const auto ceiling = std::ranges::find(ceilings, std::string_view(name), &Ceiling::name);
    if (ceiling == ceilings.end() || !exceeds(value, ceiling->most)) continue;
    value = FieldValue::integer(ceiling->most);
    changes.push_back(fmt::format("'{}' is lowered to {}, the most that Warren takes", name, ceiling->most));
  }
}

// AMQP cannot carry such a name, so no exchange has it and no message can be published with it.
bool is_overlong_name(const Field& field) {
  const bool is_name = field.name.ends_with("-exchange") || field.name.ends_with("routing-key");
  return is_name && field.value.as_text() && field.value.as_text()->size() > max_name_bytes;
}

void drop_fields(FieldTable& table, std::string_view reason, std::vector<std::string>& changes, const auto& is_unfit) {
  std::erase_if(table, [&](const Field& field) {
    if (!is_unfit(field)) return false;
    changes.push_back(fmt::format("'{}' is left out: {}", field.name, reason));
    return true;
  });
}

constexpr std::string_view overlong_reason = "its value is longer than 255 bytes";

}  // namespace

std::vector<std::string> fit_definition(FieldTable& definition, const FileOrigin& origin) {
  std::vector<std::string> changes;
  if (definition.empty()) return changes;
  lower_to_ceilings(definition, key_ceilings, changes);
  drop_fields(definition, overlong_reason, changes, is_overlong_name);
  // RabbitMQ has accepted the key, so a plugin or a later release knows it. In any other file it is a mistake.
  if (origin.is_rabbitmq()) {
    drop_fields(definition, "Warren has no such key", changes,
                [](const Field& field) { return !is_policy_key(field.name); });
  }
  for (auto& [name, value] : definition) {
    if (name == "delivery-limit" && value.as_integer().value_or(0) < -1) value = FieldValue::integer(-1);
  }
  if (definition.empty()) {
    // The policy must still outrank others, and a definition cannot be empty.
    definition.push_back({"queue-version", FieldValue::integer(2)});
    changes.emplace_back("no key is left, so it is given 'queue-version', which changes nothing");
  }
  return changes;
}

std::vector<std::string> fit_queue_arguments(FieldTable& arguments) {
  std::vector<std::string> changes;
  lower_to_ceilings(arguments, argument_ceilings, changes);
  const bool had_dead_letter_exchange = find_field(arguments, "x-dead-letter-exchange") != nullptr;
  drop_fields(arguments, overlong_reason, changes, is_overlong_name);
  if (had_dead_letter_exchange && !find_field(arguments, "x-dead-letter-exchange")) {
    erase_field(arguments, "x-dead-letter-routing-key");
  }
  drop_fields(arguments, "Warren refuses its value, here and when a client declares the queue", changes,
              [](const Field& field) {
                return std::ranges::count(unchecked_arguments, field.name) > 0 &&
                       !validate_new_queue({.arguments = {field}}, QueueType::Classic);
              });
  return changes;
}

std::vector<std::string> fit_exchange_arguments(FieldTable& arguments) {
  std::vector<std::string> changes;
  drop_fields(arguments, "its value is not text", changes,
              [](const Field& field) { return field.name == "alternate-exchange" && !field.value.as_text(); });
  return changes;
}

std::vector<std::string> drop_overlong_arguments(nlohmann::json& entry) {
  std::vector<std::string> changes;
  const auto arguments = entry.find("arguments");
  if (arguments == entry.end() || !arguments->is_object()) return changes;
  const auto is_overlong = [](const auto& argument) { return argument.first.size() > max_name_bytes; };
  if (std::erase_if(arguments->get_ref<nlohmann::json::object_t&>(), is_overlong) > 0) {
    changes.emplace_back("an argument is left out: its name is longer than 255 bytes");
  }
  return changes;
}

// The digest keeps two long names apart, and gives the same name at each import.
std::string fit_policy_name(const std::string& name) {
  if (check_name("", name)) return name;
  constexpr std::size_t digest_bytes = 6;
  const std::string digest = crypto::digest(crypto::Digest::Sha256, name);
  const std::string suffix = "policy-" + text::to_base64_url(digest.substr(0, digest_bytes));
  const std::string start = name.substr(0, max_name_bytes - suffix.size());
  return start.substr(0, text::valid_prefix_length(start)) + suffix;
}

nlohmann::json object_from_pairs(const nlohmann::json& value) {
  if (!value.is_array() || value.empty()) return value;
  nlohmann::json object = nlohmann::json::object();
  for (const nlohmann::json& pair : value) {
    const bool is_pair = pair.is_array() && pair.size() == 2 && pair.front().is_string();
    if (!is_pair || !object.emplace(pair.front().get<std::string>(), pair.back()).second) return value;
  }
  return object;
}

}  // namespace warren::server
