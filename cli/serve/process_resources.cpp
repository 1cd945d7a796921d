#include "cli/serve/process_resources.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace warren::cli {
namespace {

class ProcessResources final : public server::Resources {
 public:
  server::Gauge memory() override {
    std::uint64_t size = 0;
    std::uint64_t resident = 0;
    std::uint64_t shared = 0;
    pages_.clear();
    pages_.seekg(0) >> size >> resident >> shared;
    return {.used = (resident - shared) * page_bytes_, .total = total_memory_};
  }

  server::Gauge descriptors() override {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    // Since Linux 6.2 the size of this directory is the count.
    struct stat facts{};
    if (::stat("/proc/self/fd", &facts) == 0 && facts.st_size > 0) {
      return {.used = static_cast<std::uint64_t>(facts.st_size), .total = limit.rlim_cur};
    }
    std::error_code failure;
    std::uint64_t count = 0;
    std::filesystem::directory_iterator entry("/proc/self/fd", failure);
    for (; !failure && entry != std::filesystem::directory_iterator(); entry.increment(failure)) ++count;
    return {.used = failure == std::errc::too_many_files_open ? limit.rlim_cur : count, .total = limit.rlim_cur};
  }

  void release_memory() override {
#ifdef __GLIBC__
    ::malloc_trim(0);
#endif
  }

 private:
  std::uint64_t page_bytes_ = static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
  std::uint64_t machine_memory_ = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES)) * page_bytes_;
  std::uint64_t total_memory_ = std::min(machine_memory_, container_memory_limit().value_or(machine_memory_));
  std::ifstream pages_{"/proc/self/statm"};  // Stays open, so that it can be read when descriptors run out.
};

}  // namespace

std::unique_ptr<server::Resources> make_process_resources() { return std::make_unique<ProcessResources>(); }

std::optional<std::uint64_t> container_memory_limit(const std::string& root) {
  std::optional<std::uint64_t> lowest;
  std::ifstream groups(root + "/proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string group;
  while (std::getline(groups, number, ':') && std::getline(groups, controllers, ':') && std::getline(groups, group)) {
    const bool unified = controllers.empty();
    if (!unified && controllers.find("memory") == std::string::npos) continue;
    const std::filesystem::path mount = root + (unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory");

    // A container often has its own group mounted at the top, whatever that is called outside.
    for (auto path = std::filesystem::path(group).relative_path();; path = path.parent_path()) {
      std::uint64_t limit = 0;
      if (std::ifstream(mount / path / (unified ? "memory.max" : "memory.limit_in_bytes")) >> limit) {
        lowest = std::min(limit, lowest.value_or(limit));
      }
      if (path.empty()) break;
    }
  }
  return lowest;
}

}  // namespace warren::cli
