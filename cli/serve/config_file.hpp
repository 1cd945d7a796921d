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
  std::string written_key;
  std::string padded_value;  // With any no-break or zero-width spaces around it, as release 0.1 read it.
};

std::string canonical_key(std::string_view written);

// An error names the line, and never quotes a value, which may be a secret.
Result<std::vector<ConfigLine>> parse_config_file(std::string_view bytes);

}  // namespace warren::cli
