// The table of settings. From one row come the flag, the variable, the key in the file and the help.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace warren::cli {

struct ServeConfig;

struct Setting {
  std::string_view key;
  std::string_view value_name;  // "SECRET" has no flag, because every user of the machine can read a command line.
  std::string_view fallback;    // If empty, ServeConfig's own initial value stands.
  std::string_view help;
  Result<> (*apply)(ServeConfig& config, std::string_view value);

  bool has_flag() const { return value_name != "SECRET"; }
  std::string flag() const { return "--" + std::string(key); }
  std::string variable() const;
};

struct SettingGroup {
  std::string_view title;
  std::span<const Setting> settings;
};

std::span<const SettingGroup> setting_groups();

// Null if there is none.
const Setting* find_setting(std::string_view key);

}  // namespace warren::cli
