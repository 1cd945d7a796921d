// Text files as people really save them.
#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"

namespace warren::text {

// A file as an editor or a shell saved it (UTF-8 or UTF-16, with or without a byte-order mark, any line ending), as
// UTF-8 with \n. An error names the line.
Result<std::string> decode_file(std::string_view bytes);

}  // namespace warren::text
