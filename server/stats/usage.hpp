// What a node uses of its machine, against its limits.
#pragma once

#include <cstdint>

namespace warren::server {

struct Usage {
  std::uint64_t memory_bytes = 0;
  std::uint64_t memory_limit_bytes = 0;
  std::uint64_t disk_free_bytes = 0;
  std::uint64_t disk_free_limit_bytes = 0;
  std::uint64_t open_files = 0;
  std::uint64_t open_files_limit = 0;
  bool memory_alarm = false;
  bool disk_alarm = false;

  void fields(auto& visit) {
    visit(memory_bytes, memory_limit_bytes, disk_free_bytes, disk_free_limit_bytes, open_files, open_files_limit,
          memory_alarm, disk_alarm);
  }
};

}  // namespace warren::server
