#include "server/message/exact_json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <optional>
#include <string_view>
#include <utility>

#include "base/encodings.hpp"
#include "base/text.hpp"
#include "server/message/octets.hpp"

namespace warren::server {
namespace {

nlohmann::json plain_form(const FieldValue& field) { return table_to_json({{"", field}})[""]; }

bool needs_exact_form(const FieldValue& field) {
  if (const FieldArray* items = field.as_array()) return std::ranges::any_of(*items, needs_exact_form);
  if (const FieldTable* table = field.as_table()) return std::ranges::any_of(*table, needs_exact_form, &Field::value);
  if (const auto* bytes = std::get_if<std::string>(&field.value)) return field.type != 'S' || !text::is_utf8(*bytes);
  // JSON has no NaN and no infinity, and most of its readers take 12.0 for the integer 12.
  const auto* real = std::get_if<double>(&field.value);
  return real != nullptr && (!std::isfinite(*real) || *real == std::trunc(*real));
}

// A decimal is a count of places and a 32-bit number, which client libraries take as signed.
std::string decimal_text(std::string_view encoded) {
  OctetReader reader(encoded);
  const std::size_t places = reader.number<std::uint8_t>();
  const std::int64_t unscaled = static_cast<std::int32_t>(reader.number<std::uint32_t>());
  std::string digits = fmt::format("{:0{}}", std::abs(unscaled), places + 1);
  if (places > 0) digits.insert(digits.size() - places, ".");
  return unscaled < 0 ? "-" + digits : digits;
}

nlohmann::json exact_form(const FieldValue& field) {
  if (const FieldArray* items = field.as_array()) {
    nlohmann::json list = nlohmann::json::array();
    for (const FieldValue& item : *items) list.push_back(exact_form(item));
    return list;
  }
  if (const FieldTable* table = field.as_table()) {
    nlohmann::json entries = nlohmann::json::object();
    for (const Field& entry : *table) entries.emplace(as_utf8(entry.name), exact_form(entry.value));
    return {{"table", std::move(entries)}};
  }
  if (!needs_exact_form(field)) return plain_form(field);
  if (const auto* real = std::get_if<double>(&field.value)) return {{"double", fmt::format("{}", *real)}};
  const auto& bytes = std::get<std::string>(field.value);
  return {{std::string(field.type_name()), field.type == 'D' ? decimal_text(bytes) : text::to_hex(bytes)}};
}

// Nothing unless the whole of the text is such a number.
template <class Number>
std::optional<Number> number_written(std::string_view written, auto... base) {
  Number number{};
  const auto [end, fault] = std::from_chars(written.data(), written.data() + written.size(), number, base...);
  if (fault != std::errc() || end != written.data() + written.size()) return std::nullopt;
  return number;
}

Result<FieldValue> read_hex(char type, std::string written) {
  std::erase(written, ' ');
  std::string bytes;
  for (std::size_t at = 0; at < written.size(); at += 2) {
    const auto octet = number_written<std::uint8_t>(std::string_view(written).substr(at, 2), 16);
    if (!octet || at + 1 == written.size()) {
      return Error{ErrorCode::Invalid, "bytes are written as pairs of hexadecimal digits, such as ff00"};
    }
    bytes += static_cast<char>(*octet);
  }
  return FieldValue{type, std::move(bytes)};
}

Result<FieldValue> read_decimal(std::string written) {
  std::size_t places = 0;
  if (const std::size_t point = written.find('.'); point != std::string::npos) {
    places = written.erase(point, 1).size() - point;
  }
  const auto unscaled = number_written<std::int32_t>(written);
  if (!unscaled || places > UINT8_MAX || written.find('-', written.size() - places) != std::string::npos) {
    return Error{ErrorCode::Invalid, "a decimal is written like -1.50, and its digits must fit a 32-bit integer"};
  }
  Buffer encoded;
  put_number(encoded, static_cast<std::uint8_t>(places));
  put_number(encoded, static_cast<std::uint32_t>(*unscaled));
  return FieldValue{'D', std::string(encoded.view())};
}

Result<FieldValue> read_typed_text(std::string_view type, const std::string& written) {
  if (type == "binary") return read_hex('x', written);
  if (type == "longstr") return read_hex('S', written);
  if (type == "decimal") return read_decimal(written);
  if (type != "double") {
    return Error{ErrorCode::Invalid, fmt::format("'{}' is none of binary, longstr, decimal, double and table", type)};
  }
  if (const auto real = number_written<double>(written)) return FieldValue{'d', *real};
  return Error{ErrorCode::Invalid, "a double is written like 12.0, 1e-3, inf or nan"};
}

// `plain` is what table_from_json made of an exact form, which has checked its depth and the lengths of its names.
Result<FieldValue> read_exact_form(FieldValue plain) {
  const auto read_in_place = [](FieldValue& value) -> Result<> {
    auto exact = read_exact_form(std::move(value));
    WARREN_TRY(exact);
    value = *std::move(exact);
    return {};
  };
  if (auto* items = std::get_if<FieldArray>(&plain.value)) {
    for (FieldValue& item : *items) WARREN_TRY(read_in_place(item));
  }
  auto* wrapper = std::get_if<FieldTable>(&plain.value);
  if (!wrapper) return plain;
  if (wrapper->size() == 1) {
    auto& [type, content] = wrapper->front();
    if (content.as_text()) return read_typed_text(type, *content.as_text());
    if (auto* table = std::get_if<FieldTable>(&content.value); table && type == "table") {
      for (Field& entry : *table) WARREN_TRY(read_in_place(entry.value));
      return std::move(content);
    }
  }
  return Error{ErrorCode::Invalid, R"(an exact value names its type, as in {"decimal": "1.50"})"};
}

}  // namespace

void put_table(nlohmann::json& object, const std::string& name, const FieldTable& table) {
  object[name] = table_to_json(table);
  put_exact_entries(object, name, table);
}

void put_exact_entries(nlohmann::json& object, const std::string& name, const FieldTable& table) {
  for (const Field& entry : table) {
    // If a name occurs twice, its first entry counts, as in the plain form and in routing.
    if (needs_exact_form(entry.value) && find_field(table, entry.name) == &entry.value) {
      object["exact_" + name][as_utf8(entry.name)] = exact_form(entry.value);
    }
  }
}

Result<> take_exact_entries(const nlohmann::json& object, const std::string& name, FieldTable& table) {
  const auto given = object.find("exact_" + name);
  if (given == object.end()) return {};
  const auto entries = table_from_json(*given);
  if (!entries) return Error{ErrorCode::Invalid, fmt::format("exact_{}: {}", name, entries.error().message)};

  for (const Field& entry : *entries) {
    auto exact = read_exact_form(entry.value);
    if (!exact) {
      return Error{ErrorCode::Invalid, fmt::format("the value of '{}': {}", entry.name, exact.error().message)};
    }
    // The text is parsed again so that NaN becomes the null that it is in a file.
    const FieldValue* plain = find_field(table, entry.name);
    if (plain && plain_form(*plain) != nlohmann::json::parse(plain_form(*exact).dump())) {
      return Error{ErrorCode::Invalid,
                   fmt::format("'{0}' has one value in {1} and another in exact_{1}: remove one", entry.name, name)};
    }
    set_field(table, entry.name, *std::move(exact));
  }
  return {};
}

}  // namespace warren::server
