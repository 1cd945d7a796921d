// Invariant checks, on in every build: a dead replica can be replaced, one that spreads bad state cannot.
#pragma once

namespace warren {

[[noreturn]] void check_failed(const char* condition, const char* invariant, const char* file, int line);

}  // namespace warren

#define WARREN_CHECK(condition, invariant)           \
  (__builtin_expect(static_cast<bool>(condition), 1) \
       ? void()                                      \
       : ::warren::check_failed(#condition, invariant, __FILE__, __LINE__))
