// The syntax of the configuration file: `key = value` lines, read as forgivingly as their meaning allows.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace warren::cli {

struct ConfigLine {
  std::string key;  // As a flag spells it: "Data_Dir" and "WARREN_DATA_DIR" are "data-dir".
  std::string value;
  std::size_t number = 0;
};

// An error names the line, and never quotes a value, which may be a secret.
Result<std::vector<ConfigLine>> parse_config_file(std::string_view bytes);

}  // namespace warren::cli
