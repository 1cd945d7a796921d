#include "server/message/field_table.hpp"

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "base/random.hpp"
#include "base/wire.hpp"
#include "server/message/octets.hpp"

namespace warren::server {
namespace {

std::string encoded_entries(const FieldTable& table) {
  Buffer out;
  encode_table(table, out);
  return std::string(out.view());
}

void put_random_bytes(Buffer& out, Random& random, std::uint64_t count) {
  while (count-- > 0) put_number(out, static_cast<std::uint8_t>(random.next()));
}

void put_random_entries(Buffer& out, Random& random, int depth);

// Written from the specification's grammar, apart from the encoder.
void put_random_value(Buffer& out, Random& random, int depth) {
  const std::string_view types = depth < 3 ? "tbBsuIilLTdfDVSxAF" : "tbBsuIilLTdfDVSx";
  const std::vector<std::uint64_t> widths{1, 1, 1, 2, 2, 4, 4, 8, 8, 8, 8, 4, 5, 0};
  const std::size_t pick = random.below(types.size());
  put_number(out, static_cast<std::uint8_t>(types[pick]));
  if (types[pick] == 'f') return put_number(out, static_cast<std::uint32_t>(random.below(0x7f800000)));
  if (pick < widths.size()) return put_random_bytes(out, random, widths[pick]);
  put_sized(out, [&] {
    if (types[pick] == 'F') return put_random_entries(out, random, depth + 1);
    if (types[pick] != 'A') return put_random_bytes(out, random, random.below(20));
    for (std::uint64_t left = random.below(4); left > 0; --left) put_random_value(out, random, depth + 1);
  });
}

void put_random_entries(Buffer& out, Random& random, int depth) {
  for (std::uint64_t left = random.below(6); left > 0; --left) {
    put_short_string(out, "name" + std::to_string(left));
    put_random_value(out, random, depth);
  }
}

FieldTable nested_table(int depth) {
  FieldTable table;
  while (--depth > 0) table = {{"inner", FieldValue::table(table)}};
  return table;
}

TEST_CASE("any table is encoded again byte for byte, and survives Warren's own encoding") {
  for (std::uint64_t seed = 1; seed <= 500; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Buffer entries;
    put_random_entries(entries, random, 0);

    const auto table = decode_table(entries.view());
    REQUIRE(table);
    CHECK(encoded_entries(*table) == std::string(entries.view()));
    CHECK(wire::decode<FieldTable>(wire::encode(*table)) == *table);
    for (const Field& field : *table) CHECK(find_encoded_field(entries.view(), field.name) == field.value);
    CHECK_NOTHROW((void)table_to_json(*table).dump());
  }
}

TEST_CASE("a damaged table is refused or read as what it now says") {
  for (std::uint64_t seed = 1; seed <= 2000; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Buffer entries;
    put_random_entries(entries, random, 0);
    if (entries.empty()) continue;
    entries.data()[random.below(entries.size())] = static_cast<char>(random.next());
    if (random.one_in(2)) entries.truncate(random.below(entries.size()));

    const auto table = decode_table(entries.view());
    CHECK((table ? encoded_entries(*table).size() == entries.size() : !table.error().message.empty()));
  }
}

TEST_CASE("numbers keep their sign whatever their width") {
  using namespace std::string_view_literals;
  const auto table = decode_table("\1bb\xff\1BB\xff\1ss\xff\xfe\1uu\xff\xfe\1ii\xff\xff\xff\xff\1tt\1"sv);
  REQUIRE(table);
  std::vector<std::optional<std::int64_t>> numbers;
  for (const Field& field : *table) numbers.push_back(field.value.as_integer());
  CHECK(numbers == decltype(numbers){-1, 255, -2, 65534, 4294967295, std::nullopt});
}

TEST_CASE("nesting is bounded alike in frames and in JSON") {
  CHECK(decode_table(encoded_entries(nested_table(table_nesting_max))));
  CHECK(table_from_json(table_to_json(nested_table(table_nesting_max))));
  const FieldTable too_deep = nested_table(table_nesting_max + 1);
  CHECK(decode_table(encoded_entries(too_deep)).error().message == "a table is nested more than 64 deep");
  CHECK_FALSE(table_from_json(table_to_json(too_deep)));
}

TEST_CASE("JSON comes back as it went in") {
  const auto json = nlohmann::json::parse(R"({"a": [1, -2.5, null, "ü"], "b": {"c": true}, "d": 9223372036854775807})");
  CHECK(table_to_json(*table_from_json(json)) == json);
  CHECK(table_from_json(nlohmann::json::array())->empty());
  CHECK_FALSE(table_from_json(nlohmann::json("text")));
  CHECK_FALSE(table_from_json({{std::string(256, 'n'), 1}}));
}

}  // namespace
}  // namespace warren::server
