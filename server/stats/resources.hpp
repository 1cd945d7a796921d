// Measures what the process uses of its machine or container. Any thread may ask for the descriptors, and one at a time
// for the rest.
#pragma once

#include <cstdint>

namespace warren::server {

struct Gauge {
  std::uint64_t used = 0;
  std::uint64_t total = 0;
};

class Resources {
 public:
  virtual ~Resources() = default;

  // Resident bytes that no file backs, of the machine's or the container's. The kernel can take the page cache back.
  virtual Gauge memory() = 0;
  virtual Gauge descriptors() = 0;

  // Gives freed memory back to the system.
  virtual void release_memory() = 0;
};

}  // namespace warren::server
