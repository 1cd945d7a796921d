#include "base/check.hpp"

#include <cstdio>
#include <cstdlib>

namespace warren {

void check_failed(const char* condition, const char* invariant, const char* file, int line) {
  std::fprintf(stderr, "%s:%d: broken invariant: %s (%s)\n", file, line, invariant, condition);
  std::abort();
}

}  // namespace warren
