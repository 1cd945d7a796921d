// Values of the management API and of definitions files, read as leniently as RabbitMQ does. Each conversion gives
// nothing if the value is of no such kind.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warren::server {

// Null if the field is absent or null.
const nlohmann::json* json_field(const nlohmann::json& object, std::string_view name);

std::optional<bool> as_flag(const nlohmann::json& value);                      // Also "true" and "false".
std::optional<std::int64_t> as_whole_number(const nlohmann::json& value);      // Also "5".
std::optional<std::vector<std::string>> as_tags(const nlohmann::json& value);  // A list, or text with commas.

}  // namespace warren::server
