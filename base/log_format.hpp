// How the log's lines look. Only the program's start-up chooses.
#pragma once

#include <cstdint>
#include <string_view>

namespace warren::log {

enum class Format : std::uint8_t { Text, Json };

// Call it before other threads start. Each line names `node`, so that the logs of a cluster can be merged.
void set_format(Format format, std::string_view node);

}  // namespace warren::log
