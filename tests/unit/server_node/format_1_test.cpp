#include <doctest/doctest.h>

#include <fstream>
#include <map>
#include <string>

#include "base/encodings.hpp"
#include "tests/unit/server_node/format_1_samples.hpp"

namespace warren::format_1 {
namespace {

// By the name of the sample, in base64.
std::map<std::string, std::string> released_bytes() {
  std::ifstream fixture("tests/fixtures/format-1.txt");
  REQUIRE_MESSAGE(fixture.is_open(), "this test runs in the root of the repository");
  std::map<std::string, std::string> released;
  for (std::string name, bytes; fixture >> name >> bytes;) released.emplace(name, bytes);
  return released;
}

TEST_CASE("every value of format 1 is written exactly as its release wrote it") {
  auto released = released_bytes();
  for (const Sample& sample : all_samples()) {
    CAPTURE(sample.name);
    CHECK(text::to_base64(sample.encoded) == released[sample.name]);
    released.erase(sample.name);
  }
  CHECK_MESSAGE(released.empty(), "no sample may be removed");
}

TEST_CASE("everything that the release of format 1 wrote is read whole") {
  auto released = released_bytes();
  for (const Sample& sample : all_samples()) {
    CAPTURE(sample.name);
    const auto bytes = text::from_base64(released[sample.name]);
    REQUIRE(bytes);
    CHECK(sample.read_and_encode(*bytes) == sample.encoded);
  }
}

}  // namespace
}  // namespace warren::format_1
