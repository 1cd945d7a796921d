#include "cli/serve/control_groups.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/text.hpp"

namespace warren::cli {
namespace {

using GroupLimit = std::optional<std::uint64_t>;

// `read` is given each group's directory, and whether that is of version 2.
GroupLimit lowest_limit(const std::string& root, const std::string& controller,
                        GroupLimit (*read)(const std::filesystem::path& group, bool unified)) {
  GroupLimit lowest;
  std::ifstream groups(root + "/proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string group;
  while (std::getline(groups, number, ':') && std::getline(groups, controllers, ':') && std::getline(groups, group)) {
    const bool unified = controllers.empty();
    if (!unified && std::ranges::count(text::split(controllers, ','), controller) == 0) continue;
    const std::filesystem::path mount = root + "/sys/fs/cgroup/" + (unified ? "" : controller);

    // A container often has its own group mounted at the top, whatever that is called outside.
    for (auto path = std::filesystem::path(group).relative_path();; path = path.parent_path()) {
      if (const GroupLimit limit = read(mount / path, unified)) lowest = std::min(*limit, lowest.value_or(*limit));
      if (path.empty()) break;
    }
  }
  return lowest;
}

GroupLimit memory_limit_of(const std::filesystem::path& group, bool unified) {
  std::uint64_t limit = 0;
  if (std::ifstream(group / (unified ? "memory.max" : "memory.limit_in_bytes")) >> limit) return limit;
  return std::nullopt;
}

// Without a limit, the quota is "max" in version 2 and -1 in version 1.
GroupLimit core_limit_of(const std::filesystem::path& group, bool unified) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (unified) {
    std::ifstream(group / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? GroupLimit((quota + period - 1) / period) : std::nullopt;
}

}  // namespace

std::optional<std::uint64_t> container_memory_limit(const std::string& root) {
  return lowest_limit(root, "memory", memory_limit_of);
}

std::optional<std::uint64_t> container_core_limit(const std::string& root) {
  return lowest_limit(root, "cpu", core_limit_of);
}

}  // namespace warren::cli
