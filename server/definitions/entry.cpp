#include "server/definitions/entry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "server/catalog/policy_keys.hpp"

namespace warren::server {
namespace {

std::optional<std::int64_t> whole_number(const nlohmann::json& given) {
  const auto number = given.is_string() && given.get_ref<const std::string&>().find_first_of("[{") == std::string::npos
                          ? nlohmann::json::parse(given.get<std::string>(), nullptr, false)
                          : given;
  constexpr std::uint64_t largest = std::numeric_limits<std::int64_t>::max();
  if (!number.is_number_integer()) return std::nullopt;
  if (number.is_number_unsigned() && number.get<std::uint64_t>() > largest) return std::nullopt;
  return number.get<std::int64_t>();
}

}  // namespace

Entry::Entry(const nlohmann::json& object) : object_(&object) {
  if (!object.is_object() && !object.empty()) fail("it must be a JSON object");
}

const nlohmann::json* Entry::find(std::string_view name) const {
  const auto found = object_->find(name);
  return found == object_->end() || found->is_null() ? nullptr : &*found;
}

const nlohmann::json& Entry::value(std::string_view name) {
  if (const auto found = object_->find(name); found != object_->end()) return *found;
  fail(name, "any JSON value");
  return *object_;
}

std::string Entry::text(std::string_view name, std::optional<std::string_view> fallback) {
  const nlohmann::json* given = find(name);
  if (given && given->is_string()) return given->get<std::string>();
  if (given && given->is_number_integer()) return given->dump();  // As a generator writes the routing key "1".
  if (given || !fallback) fail(name, "a string");
  return std::string(fallback.value_or(""));
}

std::int64_t Entry::integer(std::string_view name, std::optional<std::int64_t> fallback) {
  const nlohmann::json* given = find(name);
  const auto number = given ? whole_number(*given) : fallback;
  if (!number) fail(name, "a whole number");
  return number.value_or(0);
}

bool Entry::flag(std::string_view name, bool fallback) {
  const nlohmann::json* given = find(name);
  if (!given) return fallback;
  if (given->is_boolean()) return given->get<bool>();
  const std::string word = given->is_string() ? text::lower_case(given->get<std::string>()) : "";
  if (word != "true" && word != "false") fail(name, "true or false");
  return word == "true";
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

Limits Entry::limits(std::string_view name) {
  Limits limits;
  const nlohmann::json* given = find(name);
  if (!given) return limits;
  Entry values(*given);
  for (const Field& field : table(name)) limits[field.name] = values.integer(field.name, -1);
  if (!values.status()) fail(values.status().error().message);
  return limits;
}

std::optional<std::vector<std::string>> Entry::tags(std::string_view name) {
  const nlohmann::json* given = find(name);
  if (!given) return std::nullopt;
  std::vector<std::string> tags;
  for (const nlohmann::json& item : *given) {  // A string yields itself.
    if (!item.is_string()) {
      fail(name, "a string or a list of strings");
      break;
    }
    std::string_view rest = item.get_ref<const std::string&>();
    while (!rest.empty()) {
      const std::size_t comma = std::min(rest.find(','), rest.size());
      if (const std::string_view tag = text::trim(rest.substr(0, comma)); !tag.empty()) tags.emplace_back(tag);
      rest.remove_prefix(std::min(comma + 1, rest.size()));
    }
  }
  return tags;
}

void Entry::fail(std::string message) {
  if (status_) status_ = Error{ErrorCode::Invalid, std::move(message)};
}

void Entry::fail(std::string_view name, std::string_view wanted) {
  fail(fmt::format(fmt::runtime(find(name) ? "'{}' must be {}" : "'{}' is missing: give {}"), name, wanted));
}

Result<PutPolicy> policy_from_json(const nlohmann::json& object, const PolicyHeading& heading) {
  Entry entry(object);
  PutPolicy policy{.kind = heading.kind,
                   .vhost = heading.vhost,
                   .name = heading.name,
                   .pattern = entry.text("pattern"),
                   .apply_to = entry.text("apply-to", entry.text("apply_to", "all")),
                   .priority = entry.integer("priority", 0),
                   .definition = entry.table("definition"),
                   .author = heading.author,
                   .imported = heading.imported};
  WARREN_TRY(entry.status());
  WARREN_TRY(make_policy(policy));
  return policy;
}

}  // namespace warren::server
