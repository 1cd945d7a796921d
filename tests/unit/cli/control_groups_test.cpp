#include "cli/serve/control_groups.hpp"

#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>

#include "base/crypto.hpp"
#include "base/encodings.hpp"

namespace warren::cli {
namespace {

TEST_CASE("a container's limits are the lowest above the process") {
  const auto root = std::filesystem::temp_directory_path() / ("warren-" + text::to_hex(crypto::random_bytes(8)));
  const auto write = [&](const char* name, const char* text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };

  SUBCASE("in version 2") {
    write("proc/self/cgroup", "0::/services/warren\n");
    write("sys/fs/cgroup/services/warren/memory.max", "max\n");
    write("sys/fs/cgroup/services/warren/cpu.max", "max 100000\n");
    CHECK_FALSE(container_memory_limit(root));
    CHECK_FALSE(container_core_limit(root));
    write("sys/fs/cgroup/services/cpu.max", "250000 100000\n");
    write("sys/fs/cgroup/cpu.max", "800000 100000\n");
    write("sys/fs/cgroup/services/memory.max", "268435456\n");
    write("sys/fs/cgroup/memory.max", "999999999\n");
  }
  SUBCASE("in version 1, seen from inside") {
    write("proc/self/cgroup", "6:cpuset:/other\n5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n");
    write("sys/fs/cgroup/memory/memory.limit_in_bytes", "268435456\n");
    write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n");
    write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    CHECK_FALSE(container_core_limit(root));
    write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "150000\n");
  }
  CHECK(container_memory_limit(root) == 256 << 20);
  CHECK(container_core_limit(root) == 3);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace warren::cli
