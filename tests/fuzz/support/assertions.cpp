#define DOCTEST_CONFIG_IMPLEMENT
#include <cstdint>
#include <cstdlib>

#include "base/log.hpp"
#include "tests/fuzz/support/fuzzer.hpp"

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  static doctest::Context context;
  context.setAsDefaultForAssertsOutOfTestCases();
  context.setAssertHandler([](const doctest::AssertData& assertion) {
    fmt::print(stderr, "{}:{}: {} failed\n", assertion.m_file, assertion.m_line, assertion.m_expr);
    std::abort();
  });
  warren::log::set_level(warren::log::Level::Off);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  warren::test::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
