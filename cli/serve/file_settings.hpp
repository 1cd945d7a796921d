// The settings in a configuration file, and what is wrong or doubtful about them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "cli/serve/config_file.hpp"

namespace warren::cli {

// Every key is a setting's. The error has one line for each key that is not.
Result<std::vector<ConfigLine>> read_settings(std::string_view file_name, std::string_view bytes);

// About lines that keep the meaning which release 0.1 gave them, although that is probably not what was meant.
std::vector<std::string> warnings_about_file(std::string_view file_name, std::string_view bytes);

}  // namespace warren::cli
