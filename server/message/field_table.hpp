// AMQP field tables, as arguments and headers. Each value keeps its wire type, and a table its order.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/buffer.hpp"
#include "base/result.hpp"

namespace warren::wire {
class Reader;
class Writer;
}  // namespace warren::wire

namespace warren::server {

// How deep tables and arrays may lie within each other, so that outside bytes cannot exhaust the stack.
constexpr int table_nesting_max = 64;

struct Field;
struct FieldValue;
using FieldTable = std::vector<Field>;
using FieldArray = std::vector<FieldValue>;

struct FieldValue {
  char type = 'V';  // The type octet, as RabbitMQ uses them: t b B s u I i l T, f d, S x D, A, F, V.
  std::variant<std::monostate, std::int64_t, double, std::string, FieldArray, FieldTable> value;

  static FieldValue boolean(bool value);
  static FieldValue integer(std::int64_t value);  // Of type l.
  static FieldValue text(std::string_view value);
  static FieldValue array(FieldArray value);
  static FieldValue table(FieldTable value);

  std::optional<bool> as_boolean() const;
  std::optional<std::int64_t> as_integer() const;  // Of any width.
  const std::string* as_text() const;
  const FieldArray* as_array() const;
  const FieldTable* as_table() const;
  std::string_view type_name() const;  // As RabbitMQ's reply texts have it: longstr, signedint, bool.

  bool operator==(const FieldValue& other) const;
  void fields(wire::Writer& visit) const;
  void fields(wire::Reader& visit);
};

struct Field {
  std::string name;
  FieldValue value;

  bool operator==(const Field& other) const;
  void fields(auto& visit) { visit(name, value); }
};

const FieldValue* find_field(const FieldTable& table, std::string_view name);
void set_field(FieldTable& table, std::string_view name, FieldValue value);
void erase_field(FieldTable& table, std::string_view name);

// These work on a table's encoded entries, without the length that precedes them on the wire.
Result<FieldTable> decode_table(std::string_view entries);
void encode_table(const FieldTable& table, Buffer& out);

// These two read encoded entries without building the table.
Result<> check_table(std::string_view entries);
std::optional<FieldValue> find_encoded_field(std::string_view entries, std::string_view name);

// These convert to and from the management API's JSON, which does not keep the widths of numbers.
nlohmann::json table_to_json(const FieldTable& table);
Result<FieldTable> table_from_json(const nlohmann::json& object);

// Makes any bytes fit for JSON. Valid UTF-8 is returned as it is, and anything else in base64 with a note that says so.
std::string as_utf8(std::string_view bytes);

}  // namespace warren::server
