#include "web/request.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "server/definitions/json_values.hpp"

namespace warren::web {
namespace {

// Copying, comparing and printing a value recurse, so its depth must not be the sender's choice.
constexpr int max_json_depth = 64;

// A parsed value takes many times the bytes of its text.
constexpr std::size_t max_json_values = 200'000;

Result<> check_json_bounds(std::string_view json) {
  int depth = 0;
  std::size_t values = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < json.size() && depth <= max_json_depth; ++i) {
    const char c = json[i];
    if (c == '\\') ++i;
    if (c == '"') quoted = !quoted;
    if (!quoted && (c == '[' || c == '{')) ++depth;
    if (!quoted && (c == ']' || c == '}')) --depth;
    if (!quoted && (c == '[' || c == '{' || c == ',')) ++values;
  }
  if (depth > max_json_depth) {
    return Error{ErrorCode::Invalid, fmt::format("The body nests more than {} levels deep.", max_json_depth)};
  }
  if (values <= max_json_values) return {};
  return Error{ErrorCode::Invalid, fmt::format("The body has more than {} values.", max_json_values)};
}

Error wrong_field(std::string_view name, std::string_view wanted) {
  return {ErrorCode::Invalid, fmt::format("The body needs '{}' as {}.", name, wanted)};
}

}  // namespace

server::ClientInfo client_of(const HttpRequest& http) {
  const std::string_view name = http.header("x-requested-with") == "warren" ? "console" : http.header("user-agent");
  return {http.peer.remote.text(), http.peer.tls ? "HTTPS" : "HTTP", server::ClientInfo::shortened(name)};
}

Caller Caller::of(server::Principal principal, const server::Catalog& catalog) {
  Caller caller{std::move(principal)};
  const auto has = [&](std::string_view tag) { return caller.has_tag(catalog, tag); };
  caller.administrator = has("administrator");
  caller.monitoring = caller.administrator || has("monitoring");
  caller.policymaker = caller.administrator || has("policymaker");
  caller.management = caller.monitoring || caller.policymaker || has("management");
  return caller;
}

const std::string& Request::at(std::string_view placeholder) const {
  const auto found = path.find(placeholder);
  WARREN_CHECK(found != path.end(), "a handler asks only for the placeholders of its route");
  return found->second;
}

std::optional<std::string> Request::find(std::string_view placeholder) const {
  const auto found = path.find(placeholder);
  if (found == path.end()) return std::nullopt;
  return found->second;
}

std::string_view Request::option(std::string_view name) const {
  const auto found = query.find(name);
  return found == query.end() ? std::string_view() : found->second;
}

Result<std::int64_t> Request::number(std::string_view name, std::int64_t fallback, std::int64_t min,
                                     std::int64_t max) const {
  if (option(name).empty()) return fallback;
  const auto value = server::as_whole_number(option(name));
  if (value && *value >= min && *value <= max) return *value;
  return Error{ErrorCode::Invalid, fmt::format("'{}' must be a whole number from {} to {}.", name, min, max)};
}

Result<Json> Request::json() const {
  if (http.body.find_first_not_of(" \t\r\n") == std::string::npos) return Json::object();
  WARREN_TRY(check_json_bounds(http.body));
  try {
    Json body = Json::parse(http.body);
    if (body.is_object()) return body;
    if (body.empty()) return Json::object();
    return Error{ErrorCode::Invalid, "The body must be a JSON object."};
  } catch (const Json::parse_error& error) {
    return Error{ErrorCode::Invalid, fmt::format("The body is not valid JSON: see byte {}.", error.byte)};
  } catch (const Json::out_of_range&) {
    return Error{ErrorCode::Invalid, "The body holds a number that is too large."};
  }
}

Result<std::string> text_field(const Json& body, std::string_view name, std::optional<std::string> fallback) {
  const Json* value = server::json_field(body, name);
  if (!value && fallback) return *std::move(fallback);
  if (value && value->is_string()) return value->get<std::string>();
  return wrong_field(name, "a string");
}

Result<bool> bool_field(const Json& body, std::string_view name, bool fallback) {
  const Json* value = server::json_field(body, name);
  if (!value) return fallback;
  if (const auto flag = server::as_flag(*value)) return *flag;
  return wrong_field(name, "true or false");
}

Result<std::int64_t> integer_field(const Json& body, std::string_view name, std::optional<std::int64_t> fallback) {
  const Json* value = server::json_field(body, name);
  if (!value && fallback) return *fallback;
  if (const auto number = value ? server::as_whole_number(*value) : std::nullopt) return *number;
  return wrong_field(name, "a whole number");
}

Result<Json> object_field(const Json& body, std::string_view name) {
  const Json* value = server::json_field(body, name);
  if (!value || value->empty()) return Json::object();
  if (value->is_object()) return *value;
  return wrong_field(name, "an object");
}

Result<std::optional<std::vector<std::string>>> tags_field(const Json& body, std::string_view name) {
  using Tags = std::optional<std::vector<std::string>>;
  const Json* value = server::json_field(body, name);
  if (!value) return Tags();
  if (Tags tags = value->is_object() ? Tags() : server::as_tags(*value)) return tags;
  return wrong_field(name, "a list of strings, or one string with commas");
}

}  // namespace warren::web
