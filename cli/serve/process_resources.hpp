// What this process uses of its machine or container, as Linux tells it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "server/stats/resources.hpp"

namespace warren::cli {

std::unique_ptr<server::Resources> make_process_resources();

// The lowest limit on the way from the process's control group to the top, in either version. Tests pass another root.
std::optional<std::uint64_t> container_memory_limit(const std::string& root = "");

}  // namespace warren::cli
