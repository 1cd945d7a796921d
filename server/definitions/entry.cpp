#include "server/definitions/entry.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "server/catalog/policies/policy_keys.hpp"
#include "server/definitions/json_values.hpp"
#include "server/message/exact_json.hpp"

namespace warren::server {

Entry::Entry(const nlohmann::json& object) : object_(&object) {
  if (!object.is_object() && !object.empty()) fail("it must be a JSON object");
}

const nlohmann::json* Entry::find(std::string_view name) const { return json_field(*object_, name); }

const nlohmann::json& Entry::value(std::string_view name) {
  if (const auto found = object_->find(name); found != object_->end()) return *found;
  fail(name, "any JSON value");
  return *object_;
}

std::string Entry::text(std::string_view name, std::optional<std::string_view> fallback) {
  const nlohmann::json* given = find(name);
  if (given && given->is_string()) return given->get<std::string>();
  // A generator may write the routing key "1" as a number.
  if (given && given->is_number_integer()) return given->dump();
  if (given || !fallback) fail(name, "a string");
  return std::string(fallback.value_or(""));
}

std::int64_t Entry::integer(std::string_view name, std::optional<std::int64_t> fallback) {
  const nlohmann::json* given = find(name);
  const auto number = given ? as_whole_number(*given) : fallback;
  if (!number) fail(name, "a whole number");
  return number.value_or(0);
}

bool Entry::flag(std::string_view name, bool fallback) {
  const nlohmann::json* given = find(name);
  const auto flag = given ? as_flag(*given) : fallback;
  if (!flag) fail(name, "true or false");
  return flag.value_or(false);
}

FieldTable Entry::table(std::string_view name) {
  const nlohmann::json* given = find(name);
  if (!given || given->empty()) return {};
  if (!given->is_object()) fail(name, "an object");
  auto table = table_from_json(*given);
  if (table) return std::move(*table);
  fail(fmt::format("'{}': {}", name, table.error().message));
  return {};
}

FieldTable Entry::arguments() {
  FieldTable entries = table("arguments");
  if (const auto exact = take_exact_entries(*object_, "arguments", entries); !exact) fail(exact.error().message);
  return entries;
}

Limits Entry::limits(std::string_view name) {
  Limits limits;
  const nlohmann::json* given = find(name);
  if (!given) return limits;
  Entry values(*given);
  for (const Field& field : table(name)) {
    // A limit that needs more than 64 bits is never reached.
    const auto* huge = std::get_if<double>(&field.value.value);
    limits[field.name] = huge && std::abs(*huge) >= 0x1p63 ? -1 : values.integer(field.name, -1);
  }
  if (!values.status()) fail(values.status().error().message);
  return limits;
}

std::optional<std::vector<std::string>> Entry::tags(std::string_view name) {
  const nlohmann::json* given = find(name);
  if (!given) return std::nullopt;
  auto tags = as_tags(*given);
  if (!tags) fail(name, "a string or a list of strings");
  return tags;
}

void Entry::fail(std::string message) {
  if (status_) status_ = Error{ErrorCode::Invalid, std::move(message)};
}

void Entry::fail(std::string_view name, std::string_view wanted) {
  fail(fmt::format(fmt::runtime(find(name) ? "'{}' must be {}" : "'{}' is missing: give {}"), name, wanted));
}

PutPolicy unchecked_policy(Entry& entry, const PolicyHeading& heading) {
  return {.kind = heading.kind,
          .vhost = heading.vhost,
          .name = heading.name,
          .pattern = entry.text("pattern"),
          .apply_to = entry.text("apply-to", entry.text("apply_to", "all")),
          .priority = entry.integer("priority", 0),
          .definition = entry.table("definition"),
          .author = heading.author,
          .imported = heading.imported};
}

Result<PutPolicy> policy_from_json(const nlohmann::json& object, const PolicyHeading& heading) {
  Entry entry(object);
  PutPolicy policy = unchecked_policy(entry, heading);
  WARREN_TRY(entry.status());
  WARREN_TRY(make_policy(policy));
  return policy;
}

}  // namespace warren::server
