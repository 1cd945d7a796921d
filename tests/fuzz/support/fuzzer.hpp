// What a fuzzer's file defines. It may use doctest's assertions, and so the unit tests' rigs: a failure aborts.
#pragma once

#include <doctest/doctest.h>

#include <string_view>

namespace warren::test {

void fuzz(std::string_view input);

}  // namespace warren::test
