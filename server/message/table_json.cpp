// Field tables as the management API shows and takes them.
#include <fmt/core.h>

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/encodings.hpp"
#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "server/message/field_table.hpp"
#include "server/message/octets.hpp"

namespace warren::server {
namespace {

double decimal_value(std::string_view encoded) {
  OctetReader reader(encoded);
  const int scale = reader.number<std::uint8_t>();
  return reader.number<std::uint32_t>() / std::pow(10.0, scale);
}

nlohmann::json value_to_json(const FieldValue& field) {
  using Json = nlohmann::json;
  return std::visit(
      Overloaded{
          [](std::monostate) { return Json(); },
          [&](std::int64_t number) { return field.type == 't' ? Json(number != 0) : Json(number); },
          [](double number) { return Json(number); },
          [&](const std::string& text) { return field.type == 'D' ? Json(decimal_value(text)) : Json(as_utf8(text)); },
          [](const FieldTable& table) { return table_to_json(table); },
          [](const FieldArray& items) {
            Json list = Json::array();
            for (const FieldValue& item : items) list.push_back(value_to_json(item));
            return list;
          },
      },
      field.value);
}

FieldValue scalar_from_json(const nlohmann::json& json) {
  constexpr std::uint64_t integer_max = std::numeric_limits<std::int64_t>::max();
  if (json.is_boolean()) return FieldValue::boolean(json.get<bool>());
  if (json.is_string()) return FieldValue::text(json.get_ref<const std::string&>());
  if (json.is_number_float() || (json.is_number_unsigned() && json.get<std::uint64_t>() > integer_max)) {
    return {'d', json.get<double>()};
  }
  return json.is_number() ? FieldValue::integer(json.get<std::int64_t>()) : FieldValue{};
}

Result<FieldValue> value_from_json(const nlohmann::json& json, int depth) {
  if (!json.is_structured()) return scalar_from_json(json);
  if (depth >= table_nesting_max) {
    return Error{ErrorCode::Invalid, fmt::format("a table is nested more than {} deep", table_nesting_max)};
  }
  FieldArray items;
  FieldTable table;
  for (auto item = json.begin(); item != json.end(); ++item) {
    auto value = value_from_json(*item, depth + 1);
    WARREN_TRY(value);
    if (json.is_array()) {
      items.push_back(std::move(*value));
    } else if (item.key().size() <= short_string_max_bytes) {
      table.push_back({item.key(), std::move(*value)});
    } else {
      return Error{ErrorCode::Invalid, "a name in a table is longer than 255 bytes"};
    }
  }
  return json.is_array() ? FieldValue::array(std::move(items)) : FieldValue::table(std::move(table));
}

}  // namespace

std::string as_utf8(std::string_view bytes) {
  return text::is_utf8(bytes) ? std::string(bytes) : "Not UTF-8, base64 is: " + text::to_base64(bytes);
}

nlohmann::json table_to_json(const FieldTable& table) {
  nlohmann::json object = nlohmann::json::object();
  for (const Field& field : table) object.emplace(as_utf8(field.name), value_to_json(field.value));
  return object;
}

Result<FieldTable> table_from_json(const nlohmann::json& object) {
  // Erlang cannot tell an empty object from an empty list, so RabbitMQ's exports hold both.
  if (object.is_null() || (object.is_array() && object.empty())) return FieldTable{};
  if (!object.is_object()) return Error{ErrorCode::Invalid, "arguments and headers must be a JSON object"};
  auto value = value_from_json(object, 0);
  WARREN_TRY(value);
  return std::get<FieldTable>(std::move(value->value));
}

}  // namespace warren::server
