// JSON from the API, laid out for people.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace warren::cli {

struct Column {
  const char* heading;
  const char* pointer;  // To the value within a row, such as "/safety/status".
};

// Safe for a terminal. A list is joined with commas, and what is absent shows as a dash.
std::string shown(const nlohmann::json& object, const char* pointer);

// Numbers are aligned to the right.
std::string table(const nlohmann::json& rows, const std::vector<Column>& columns);

}  // namespace warren::cli
