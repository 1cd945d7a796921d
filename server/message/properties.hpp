// The properties of a message. They are stored as they arrived, and parsed in place when they are needed.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "base/time.hpp"
#include "server/message/field_table.hpp"

namespace warren::server {

// Views into the encoded form, in its order.
struct Properties {
  std::optional<std::string_view> content_type;
  std::optional<std::string_view> content_encoding;
  std::optional<std::string_view> headers;  // The encoded entries of a table.
  std::optional<std::uint8_t> delivery_mode;
  std::optional<std::uint8_t> priority;
  std::optional<std::string_view> correlation_id;
  std::optional<std::string_view> reply_to;
  std::optional<std::string_view> expiration;
  std::optional<std::string_view> message_id;
  std::optional<std::uint64_t> timestamp;
  std::optional<std::string_view> type;
  std::optional<std::string_view> user_id;
  std::optional<std::string_view> app_id;
  std::optional<std::string_view> cluster_id;

  // Takes the flags and the property list of a content header. Does not look inside the headers.
  static std::optional<Properties> parse(std::string_view encoded);

  // For properties that are known to be well formed, because they were checked when the message was published.
  static Properties of(std::string_view encoded) { return parse(encoded).value_or(Properties{}); }

  std::string encode() const;
  std::string encode_with(const FieldTable& other_headers) const;

  bool persistent() const { return delivery_mode == 2; }
  bool operator==(const Properties&) const = default;
};

// The longest TTL or delay, as in RabbitMQ. The limit also keeps a due time from overflowing.
inline constexpr Milliseconds longest_period = std::chrono::days(3650);

// The `expiration` property as a time. PreconditionFailed unless it is a number of milliseconds within ten years.
Result<Milliseconds> parse_expiration(std::string_view text);

// These convert between the encoded form and the management API's JSON. Unknown keys are ignored.
nlohmann::json properties_to_json(std::string_view encoded);
Result<std::string> properties_from_json(const nlohmann::json& object);

}  // namespace warren::server
