// Points and spans of time. Logic gets the current time from its Executor, never from a clock.
#pragma once

#include <chrono>

namespace warren {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;
using Milliseconds = std::chrono::milliseconds;

// Monotonic, and meaningless on another node.
using TimePoint = std::chrono::steady_clock::time_point;

// For what is stored or shown to people. It can jump.
using WallTime = std::chrono::sys_time<Milliseconds>;

inline double seconds_in(Duration span) { return std::chrono::duration<double>(span).count(); }

}  // namespace warren
