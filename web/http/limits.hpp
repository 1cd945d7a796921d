// What one HTTP client may cost.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/time.hpp"

namespace warren::web {

struct HttpLimits {
  std::size_t connections = 1024;  // One more pushes out the one that has been quiet for longest.
  std::uint32_t header_bytes = 32 * 1024;
  std::size_t unchecked_body_bytes = 64 * 1024;  // A larger body is read only once the handler has admitted its head.
  std::size_t body_bytes = 64 * 1024 * 1024;
  Duration idle = 75s;
  Duration header_time = 10s;
  Duration transfer_time = 120s;  // For a body to arrive, for the handler to answer, and for the answer to be read.
};

}  // namespace warren::web
