// Text that people wrote or will read. Any thread may call these.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace warren::text {

bool is_utf8(std::string_view bytes);

// Puts U+FFFD in place of each byte that is not part of a valid sequence.
std::string repair_utf8(std::string_view bytes);

// Safe for one line of a log or a terminal: control characters and invalid bytes become \n, \x1b and the like.
std::string printable(std::string_view bytes);

// A file as an editor or a shell saved it (UTF-8 or UTF-16, with or without a byte-order mark, any line ending), as
// UTF-8 with \n. An error names the line.
Result<std::string> decode_file(std::string_view bytes);

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);  // Of ASCII letters only.

}  // namespace warren::text
