// When a node blocks the cluster's publishers.
#pragma once

#include <cstdint>
#include <optional>

namespace warren::server {

struct AlarmSettings {
  // Without it, 60% of the machine's or the container's memory.
  std::optional<std::uint64_t> memory_limit_bytes;

  // Without it, 256 MiB or a quarter of the disk, whichever is less.
  std::optional<std::uint64_t> disk_free_limit_bytes;
};

}  // namespace warren::server
