// The entry point of every test program. WARREN_TEST_LOG=1 shows the log.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>

#include "base/log.hpp"

int main(int argc, char** argv) {
  using warren::log::Level;
  warren::log::set_level(std::getenv("WARREN_TEST_LOG") ? Level::Debug : Level::Off);
  return doctest::Context(argc, argv).run();
}
