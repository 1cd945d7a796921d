// JSON as people save it: in any encoding, with trailing commas and with comments.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "base/result.hpp"

namespace warren::server {

// An error names the line, and quotes nothing, since the file may hold passwords.
Result<nlohmann::json> parse_lenient_json(std::string_view file);

}  // namespace warren::server
