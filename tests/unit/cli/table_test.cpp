#include "cli/client/table.hpp"

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

namespace warren::cli {
namespace {

TEST_CASE("a table lines up its columns, and keeps names from steering the terminal") {
  const auto rows =
      nlohmann::json::parse(R"([{"name": "café", "n": 7, "on": ["n2", "n3"]}, {"name": "a\u001bb", "n": 120}])");
  CHECK(table(rows, {{"NAME", "/name"}, {"N", "/n"}, {"ON", "/on"}}) ==
        "NAME      N  ON\n"
        "café      7  n2,n3\n"
        "a\\x1bb  120  -\n");
}

}  // namespace
}  // namespace warren::cli
