// The seeds of the random runs. WARREN_SEEDS=17 replays one, and WARREN_SEEDS=1-20000 goes through a range.
#pragma once

#include <doctest/doctest.h>

#include <cstdint>
#include <cstdlib>
#include <string>

namespace warren::test {

void for_each_seed(std::uint64_t usual_count, auto run) {
  const char* const chosen = std::getenv("WARREN_SEEDS");
  const std::string range = chosen ? chosen : "1-" + std::to_string(usual_count);
  const std::uint64_t last = std::stoull(range.substr(range.find('-') + 1));
  for (std::uint64_t seed = std::stoull(range); seed <= last; ++seed) {
    // As a subcase, the seed is printed even after a crash.
    SUBCASE(("WARREN_SEEDS=" + std::to_string(seed)).c_str()) { run(seed); }
  }
}

}  // namespace warren::test
