// Field tables and message properties: the readers agree with each other, and what they read is written back the same.
#include <nlohmann/json.hpp>

#include "server/message/field_table.hpp"
#include "server/message/properties.hpp"
#include "tests/fuzz/support/fuzzer.hpp"

namespace warren::test {
namespace {

std::string encoded(const server::FieldTable& table) {
  Buffer out;
  server::encode_table(table, out);
  return std::string(out.view());
}

}  // namespace

void fuzz(std::string_view input) {
  const auto table = server::decode_table(input);
  REQUIRE(static_cast<bool>(table) == static_cast<bool>(server::check_table(input)));
  server::find_encoded_field(input, "x");
  if (table) {
    const auto again = server::decode_table(encoded(*table));
    REQUIRE(again);
    REQUIRE(encoded(*again) == encoded(*table));
    REQUIRE_FALSE(server::table_to_json(*table).dump().empty());
  }

  if (const auto properties = server::Properties::parse(input)) {
    const std::string written = properties->encode();
    REQUIRE((server::Properties::parse(written) == properties));
    REQUIRE_FALSE(server::properties_to_json(input).dump().empty());
  }
}

}  // namespace warren::test
