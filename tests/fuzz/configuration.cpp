// The configuration file, and every kind of value in it: each is read, or refused with a reason.
#include "base/sizes.hpp"
#include "base/text.hpp"
#include "cli/serve/config_file.hpp"
#include "cli/values.hpp"
#include "tests/fuzz/support/fuzzer.hpp"

namespace warren::test {
namespace {

void expect_verdict(const auto& result) { REQUIRE((result || !result.error().message.empty())); }

}  // namespace

void fuzz(std::string_view input) {
  const auto lines = cli::parse_config_file(input);
  expect_verdict(lines);
  if (!lines) return;
  for (const cli::ConfigLine& line : *lines) {
    REQUIRE(text::is_utf8(line.value));
    expect_verdict(cli::parse_count(line.value, 1, 65535));
    expect_verdict(cli::parse_switch(line.value));
    expect_verdict(cli::parse_duration(line.value));
    expect_verdict(text::parse_size(line.value));
    for (const std::string_view item : cli::parse_list(line.value)) expect_verdict(cli::parse_address(item, {}));
  }
}

}  // namespace warren::test
