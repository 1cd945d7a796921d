// The properties of a message, read where they lie. Messages keep them as bytes.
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

  // For those that were checked on their way in.
  static Properties of(std::string_view encoded) { return parse(encoded).value_or(Properties{}); }

  std::string encode() const;
  std::string encode_with(const FieldTable& other_headers) const;

  bool persistent() const { return delivery_mode == 2; }
  bool operator==(const Properties&) const = default;
};

// Of every time to live and every delay, as in RabbitMQ. It keeps a due time far from overflowing.
inline constexpr Milliseconds longest_period = std::chrono::days(3650);

// The `expiration` property as a time. PreconditionFailed unless it is a number of milliseconds within ten years.
Result<Milliseconds> parse_expiration(std::string_view text);

// Between the encoded form and the management API's. Unknown keys are ignored.
nlohmann::json properties_to_json(std::string_view encoded);
Result<std::string> properties_from_json(const nlohmann::json& object);

}  // namespace warren::server
