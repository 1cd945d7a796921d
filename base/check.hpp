// Invariant checks, enabled in every build. A replica that aborts can be replaced, while one that carries on may spread
// its bad state to the others.
#pragma once

namespace warren {

[[noreturn]] void check_failed(const char* condition, const char* invariant, const char* file, int line);

}  // namespace warren

#define WARREN_CHECK(condition, invariant)           \
  (__builtin_expect(static_cast<bool>(condition), 1) \
       ? void()                                      \
       : ::warren::check_failed(#condition, invariant, __FILE__, __LINE__))
