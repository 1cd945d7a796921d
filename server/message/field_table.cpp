#include "server/message/field_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/wire.hpp"
#include "server/message/octets.hpp"

namespace warren::server {
namespace {

constexpr std::size_t decimal_bytes = 5;

constexpr std::uint8_t unknown_type = 0xff;

// The size of a value, by its type octet. Zero for the types whose values carry their length.
constexpr std::array<std::uint8_t, 256> fixed_bytes_by_type = [] {
  std::array<std::uint8_t, 256> table{};
  table.fill(unknown_type);
  const auto set = [&table](std::string_view types, std::uint8_t bytes) {
    for (const char type : types) table[static_cast<std::uint8_t>(type)] = bytes;
  };
  set("SxAFV", 0);
  set("tbB", 1);
  set("su", 2);
  set("Iif", 4);
  set("lLTd", 8);
  set("D", decimal_bytes);
  return table;
}();

std::optional<std::size_t> fixed_bytes_of(char type) {
  const std::uint8_t bytes = fixed_bytes_by_type[static_cast<std::uint8_t>(type)];
  if (bytes == unknown_type) return std::nullopt;
  return bytes;
}

// One value, not yet interpreted.
struct EncodedValue {
  char type = 'V';
  std::string_view bytes;
};

[[gnu::always_inline]] inline EncodedValue next_value(OctetReader& reader) {
  const auto type = static_cast<char>(reader.number<std::uint8_t>());
  const auto fixed_bytes = fixed_bytes_of(type);
  if (!fixed_bytes) reader.fail();
  if (!fixed_bytes || type == 'V') return {};
  return {type, *fixed_bytes > 0 ? reader.take(*fixed_bytes) : reader.long_string()};
}

Result<> check_value(EncodedValue value, int depth) {
  if (value.type != 'A' && value.type != 'F') return {};
  if (depth >= table_nesting_max) {
    return Error{ErrorCode::Invalid, fmt::format("a table is nested more than {} deep", table_nesting_max)};
  }
  OctetReader reader(value.bytes);
  while (!reader.at_end()) {
    if (value.type == 'F') reader.short_string();
    const EncodedValue item = next_value(reader);
    if (item.type == 'A' || item.type == 'F') WARREN_TRY(check_value(item, depth + 1));
  }
  if (!reader.ok()) return Error{ErrorCode::Invalid, "a table has a truncated field or one of an unknown type"};
  return {};
}

std::int64_t integer_in(EncodedValue value) {
  const char* at = value.bytes.data();
  switch (value.type) {
    case 'b':
      return static_cast<std::int8_t>(load_number<std::uint8_t>(at));
    case 't':
    case 'B':
      return load_number<std::uint8_t>(at);
    case 's':
      return static_cast<std::int16_t>(load_number<std::uint16_t>(at));
    case 'u':
      return load_number<std::uint16_t>(at);
    case 'I':
      return static_cast<std::int32_t>(load_number<std::uint32_t>(at));
    case 'i':
      return load_number<std::uint32_t>(at);
    default:
      return static_cast<std::int64_t>(load_number<std::uint64_t>(at));
  }
}

// The value has passed check_value.
FieldValue interpret(EncodedValue encoded) {
  OctetReader reader(encoded.bytes);
  switch (encoded.type) {
    case 'V':
      return {};
    case 'f':
      return {'f', static_cast<double>(std::bit_cast<float>(reader.number<std::uint32_t>()))};
    case 'd':
      return {'d', std::bit_cast<double>(reader.number<std::uint64_t>())};
    case 'S':
    case 'x':
    case 'D':
      return {encoded.type, std::string(encoded.bytes)};
    case 'A': {
      FieldArray items;
      while (!reader.at_end()) items.push_back(interpret(next_value(reader)));
      return FieldValue::array(std::move(items));
    }
    case 'F': {
      FieldTable table;
      while (!reader.at_end()) table.push_back({std::string(reader.short_string()), interpret(next_value(reader))});
      return FieldValue::table(std::move(table));
    }
    default:
      return {encoded.type, integer_in(encoded)};
  }
}

std::optional<FieldValue> decode_value(OctetReader& reader) {
  const EncodedValue encoded = next_value(reader);
  if (!reader.ok() || !check_value(encoded, 0)) return std::nullopt;
  return interpret(encoded);
}

void encode_value(const FieldValue& field, Buffer& out) {
  put_number(out, static_cast<std::uint8_t>(field.type));
  if (const auto* integer = std::get_if<std::int64_t>(&field.value)) {
    for (std::size_t left = fixed_bytes_of(field.type).value_or(0); left > 0; --left) {
      put_number(out, static_cast<std::uint8_t>(static_cast<std::uint64_t>(*integer) >> (8 * (left - 1))));
    }
  } else if (const auto* real = std::get_if<double>(&field.value)) {
    field.type == 'f' ? put_number(out, std::bit_cast<std::uint32_t>(static_cast<float>(*real)))
                      : put_number(out, std::bit_cast<std::uint64_t>(*real));
  } else if (const auto* text = std::get_if<std::string>(&field.value)) {
    field.type == 'D' ? out.append(*text) : put_long_string(out, *text);
  } else if (const FieldArray* items = field.as_array()) {
    put_sized(out, [&] {
      for (const FieldValue& item : *items) encode_value(item, out);
    });
  } else if (const FieldTable* table = field.as_table()) {
    put_sized(out, [&] { encode_table(*table, out); });
  }
}

}  // namespace

FieldValue FieldValue::boolean(bool value) { return {'t', std::int64_t{value ? 1 : 0}}; }
FieldValue FieldValue::integer(std::int64_t value) { return {'l', value}; }
FieldValue FieldValue::text(std::string_view value) { return {'S', std::string(value)}; }
FieldValue FieldValue::array(FieldArray value) { return {'A', std::move(value)}; }
FieldValue FieldValue::table(FieldTable value) { return {'F', std::move(value)}; }

std::optional<bool> FieldValue::as_boolean() const {
  const auto* octet = std::get_if<std::int64_t>(&value);
  if (!octet || type != 't') return std::nullopt;
  return *octet != 0;
}

std::optional<std::int64_t> FieldValue::as_integer() const {
  const auto* number = std::get_if<std::int64_t>(&value);
  if (!number || type == 't') return std::nullopt;
  return *number;
}

const std::string* FieldValue::as_text() const { return type == 'D' ? nullptr : std::get_if<std::string>(&value); }
const FieldArray* FieldValue::as_array() const { return std::get_if<FieldArray>(&value); }
const FieldTable* FieldValue::as_table() const { return std::get_if<FieldTable>(&value); }

std::string_view FieldValue::type_name() const {
  static constexpr std::array<std::pair<char, std::string_view>, 17> names{{{'t', "bool"},
                                                                            {'b', "byte"},
                                                                            {'B', "unsignedbyte"},
                                                                            {'s', "short"},
                                                                            {'u', "unsignedshort"},
                                                                            {'I', "signedint"},
                                                                            {'i', "unsignedint"},
                                                                            {'l', "long"},
                                                                            {'L', "long"},
                                                                            {'T', "timestamp"},
                                                                            {'f', "float"},
                                                                            {'d', "double"},
                                                                            {'D', "decimal"},
                                                                            {'S', "longstr"},
                                                                            {'x', "binary"},
                                                                            {'A', "array"},
                                                                            {'F', "table"}}};
  for (const auto& [octet, name] : names) {
    if (octet == type) return name;
  }
  return "void";
}

bool FieldValue::operator==(const FieldValue& other) const {
  // Floating-point values are compared by their bits, so that a binding whose argument is NaN equals itself and can be
  // removed.
  const auto* mine = std::get_if<double>(&value);
  const auto* theirs = std::get_if<double>(&other.value);
  if (type != other.type) return false;
  if (mine && theirs) return std::bit_cast<std::uint64_t>(*mine) == std::bit_cast<std::uint64_t>(*theirs);
  return value == other.value;
}

bool Field::operator==(const Field& other) const { return name == other.name && value == other.value; }

void FieldValue::fields(wire::Writer& visit) const {
  Buffer encoded;
  encode_value(*this, encoded);
  visit(encoded.view());
}

void FieldValue::fields(wire::Reader& visit) {
  std::string_view encoded;
  visit(encoded);
  OctetReader reader(encoded);
  auto decoded = decode_value(reader);
  if (!decoded) visit.fail();
  *this = std::move(decoded).value_or(FieldValue{});
}

const FieldValue* find_field(const FieldTable& table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Field::name);
  return found == table.end() ? nullptr : &found->value;
}

void set_field(FieldTable& table, std::string_view name, FieldValue value) {
  if (const auto found = std::ranges::find(table, name, &Field::name); found != table.end()) {
    found->value = std::move(value);
  } else {
    table.push_back({std::string(name), std::move(value)});
  }
}

void erase_field(FieldTable& table, std::string_view name) {
  std::erase_if(table, [name](const Field& field) { return field.name == name; });
}

Result<FieldTable> decode_table(std::string_view entries) {
  WARREN_TRY(check_table(entries));
  return std::get<FieldTable>(interpret({'F', entries}).value);
}

void encode_table(const FieldTable& table, Buffer& out) {
  for (const Field& field : table) {
    put_short_string(out, field.name);
    encode_value(field.value, out);
  }
}

Result<> check_table(std::string_view entries) { return check_value({'F', entries}, 0); }

std::optional<FieldValue> find_encoded_field(std::string_view entries, std::string_view name) {
  OctetReader reader(entries);
  while (!reader.at_end()) {
    if (reader.short_string() == name) return decode_value(reader);
    next_value(reader);
  }
  return std::nullopt;
}

}  // namespace warren::server
