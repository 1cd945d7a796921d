// Makes one configuration out of flags, variables, the file and the defaults, in that order of precedence.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "cli/serve/serve_config.hpp"

namespace warren::cli {

struct ConfigSources {
  std::map<std::string, std::string> flags;  // By key.
  std::map<std::string, std::string> variables;
  std::string file_name;  // For errors.
  std::string file;
  std::string host_name;
};

// Reads the files that hold secrets. An error names the flag, the variable or the line. It has several lines
// if the file has several unknown keys.
Result<ServeConfig> configure(const ConfigSources& sources);

// About doubtful lines of the file, and WARREN_ variables that look like misspelt settings. Those are no error, since
// others set such names too.
std::vector<std::string> warnings_about(const ConfigSources& sources);

}  // namespace warren::cli
