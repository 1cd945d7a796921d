// A definitions file is accepted, or refused with a reason.
#include "server/definitions/import.hpp"
#include "tests/fuzz/support/fuzzer.hpp"

namespace warren::test {

void fuzz(std::string_view input) {
  const Result<> checked = server::check_definitions(input);
  REQUIRE((checked || !checked.error().message.empty()));
}

}  // namespace warren::test
