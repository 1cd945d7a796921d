// Sizes in bytes, as people read and write them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace warren::text {

// "512 B", "1.5 MiB".
std::string human_size(std::uint64_t bytes);

// Takes "1048576", "64MiB", "1.5 GB". As in RabbitMQ, kB, MB and GB count in thousands; KiB or k and so on in 1,024s.
Result<std::uint64_t> parse_size(std::string_view text);

}  // namespace warren::text
