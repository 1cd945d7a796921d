// The limits that Linux's control groups put on this process, as in a container or a systemd unit. Each is the lowest
// on the way from the process's group to the top, in either version of the interface. Tests pass another root.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace warren::cli {

std::optional<std::uint64_t> container_memory_limit(const std::string& root = "");

// In whole cores, rounded up.
std::optional<std::uint64_t> container_core_limit(const std::string& root = "");

}  // namespace warren::cli
