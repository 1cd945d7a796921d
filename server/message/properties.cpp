#include "server/message/properties.hpp"

#include <fmt/core.h>

#include <charconv>
#include <limits>
#include <nlohmann/json.hpp>

#include "server/message/field_table.hpp"
#include "server/message/octets.hpp"

namespace warren::server {
namespace {

// Calls visit(name, flag, member) in the order of the wire.
void for_each_property(auto& properties, auto&& visit) {
  visit("content_type", 0x8000, properties.content_type);
  visit("content_encoding", 0x4000, properties.content_encoding);
  visit("headers", 0x2000, properties.headers);
  visit("delivery_mode", 0x1000, properties.delivery_mode);
  visit("priority", 0x0800, properties.priority);
  visit("correlation_id", 0x0400, properties.correlation_id);
  visit("reply_to", 0x0200, properties.reply_to);
  visit("expiration", 0x0100, properties.expiration);
  visit("message_id", 0x0080, properties.message_id);
  visit("timestamp", 0x0040, properties.timestamp);
  visit("type", 0x0020, properties.type);
  visit("user_id", 0x0010, properties.user_id);
  visit("app_id", 0x0008, properties.app_id);
  visit("cluster_id", 0x0004, properties.cluster_id);
}

constexpr int headers_flag = 0x2000;

template <class T>
Result<> property_from_json(const char* name, const nlohmann::json& json, std::optional<T>& member) {
  if constexpr (std::is_integral_v<T>) {
    constexpr std::uint64_t most = std::numeric_limits<T>::max();
    if (!json.is_number_integer() || json.get<double>() < 0 || json.get<std::uint64_t>() > most) {
      return Error{ErrorCode::Invalid, fmt::format("property '{}' must be a whole number from 0 to {}", name, most)};
    }
    member = json.get<T>();
  } else {
    if (!json.is_string() || json.get_ref<const std::string&>().size() > short_string_max_bytes) {
      return Error{ErrorCode::Invalid, fmt::format("property '{}' must be a string of at most 255 bytes", name)};
    }
    member = json.get_ref<const std::string&>();
  }
  return {};
}

}  // namespace

[[gnu::flatten]] std::optional<Properties> Properties::parse(std::string_view encoded) {
  OctetReader reader(encoded);
  const int flags = reader.number<std::uint16_t>();
  std::optional<Properties> properties(std::in_place);
  for_each_property(*properties, [&]<class T>(const char*, int flag, std::optional<T>& member) {
    if ((flags & flag) == 0) return;
    if constexpr (std::is_integral_v<T>) {
      member = reader.number<T>();
    } else {
      member = flag == headers_flag ? reader.long_string() : reader.short_string();
    }
  });
  if (!reader.ok() || !reader.at_end()) properties.reset();
  return properties;
}

std::string Properties::encode() const {
  Buffer out;
  int flags = 0;
  out.extend(sizeof(std::uint16_t));
  for_each_property(*this, [&]<class T>(const char*, int flag, const std::optional<T>& member) {
    if (!member) return;
    flags |= flag;
    if constexpr (std::is_integral_v<T>) {
      put_number(out, *member);
    } else {
      flag == headers_flag ? put_long_string(out, *member) : put_short_string(out, *member);
    }
  });
  store_number(out.data(), static_cast<std::uint16_t>(flags));
  return std::string(out.view());
}

std::string Properties::encode_with(const FieldTable& other_headers) const {
  Buffer entries;
  encode_table(other_headers, entries);
  Properties changed = *this;
  changed.headers = entries.view();
  return changed.encode();
}

Result<Milliseconds> parse_expiration(std::string_view text) {
  const auto refuse = [text](const std::string& why) {
    return Error{ErrorCode::PreconditionFailed, fmt::format("invalid expiration '{}': {}", text, why)};
  };
  const std::string_view digits = text.starts_with('+') ? text.substr(1) : text;
  std::int64_t value = 0;
  const auto [end, fault] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  const std::string_view leftover = digits.substr(static_cast<std::size_t>(end - digits.data()));
  if (fault == std::errc::invalid_argument) return refuse("no_integer");
  if (!leftover.empty()) return refuse(fmt::format("{{leftover_string,\"{}\"}}", leftover));
  if (value < 0) return refuse(fmt::format("{{value_negative,{}}}", digits));
  if (fault != std::errc() || value > longest_period.count())
    return refuse(fmt::format("{{value_too_large,{}}}", digits));
  return Milliseconds(value);
}

nlohmann::json properties_to_json(std::string_view encoded) {
  nlohmann::json object = nlohmann::json::object();
  const Properties properties = Properties::of(encoded);
  for_each_property(properties, [&]<class T>(const char* name, int flag, const std::optional<T>& member) {
    if (!member) return;
    if constexpr (std::is_integral_v<T>) {
      object[name] = *member;
    } else if (flag != headers_flag) {
      object[name] = as_utf8(*member);
    } else if (const auto headers = decode_table(*member)) {
      object[name] = table_to_json(*headers);
    }
  });
  return object;
}

Result<std::string> properties_from_json(const nlohmann::json& object) {
  if (!object.is_object() && !object.empty()) return Error{ErrorCode::Invalid, "properties must be a JSON object"};
  Properties properties;
  Result<> outcome;
  for_each_property(properties, [&](const char* name, int flag, auto& member) {
    const auto found = object.find(name);
    if (!outcome || flag == headers_flag || found == object.end() || found->is_null()) return;
    outcome = property_from_json(name, *found, member);
  });
  WARREN_TRY(outcome);

  const auto found = object.find("headers");
  if (found == object.end() || found->is_null()) return properties.encode();
  const auto headers = table_from_json(*found);
  WARREN_TRY(headers);
  return properties.encode_with(*headers);
}

}  // namespace warren::server
