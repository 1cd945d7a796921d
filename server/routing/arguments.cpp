#include "server/routing/arguments.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/wire.hpp"
#include "server/routing/binding.hpp"

namespace warren::server {
namespace {

void normalise(FieldValue& value);

void normalise(FieldTable& table) {
  std::ranges::sort(table, {}, &Field::name);
  for (Field& field : table) normalise(field.value);
}

void normalise(FieldValue& value) {
  if (auto* table = std::get_if<FieldTable>(&value.value)) {
    normalise(*table);
  } else if (auto* array = std::get_if<FieldArray>(&value.value)) {
    for (FieldValue& item : *array) normalise(item);
  } else if (std::holds_alternative<std::int64_t>(value.value) && value.type != 't') {
    value.type = 'l';
  } else if (value.type == 'f') {
    value.type = 'd';
  } else if (value.type == 'x') {
    value.type = 'S';
  }
}

}  // namespace

std::string plain_text(const FieldValue& value) {
  if (const std::string* text = value.as_text()) return *text;
  if (const auto number = value.as_integer()) return std::to_string(*number);
  return table_to_json({{"value", value}})["value"].dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

bool same_value(const FieldValue& a, const FieldValue& b) {
  if (a.as_table() || a.as_array()) return canonical_form({{"", a}}) == canonical_form({{"", b}});
  return (a.type == 't') == (b.type == 't') && (a.type == 'D') == (b.type == 'D') && a.value == b.value;
}

std::string canonical_form(const FieldTable& arguments) {
  if (arguments.empty()) return {};
  FieldTable table = arguments;
  normalise(table);
  return wire::encode(table);
}

}  // namespace warren::server
