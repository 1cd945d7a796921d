#include "cli/serve/file_settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdint>
#include <map>
#include <utility>

#include "cli/command.hpp"
#include "cli/serve/rabbitmq_conf.hpp"
#include "cli/serve/settings.hpp"
#include "cli/values.hpp"

namespace warren::cli {
namespace {

using ComplaintsByLine = std::map<std::size_t, std::string>;

std::vector<std::string_view> all_keys() {
  std::vector<std::string_view> keys;
  for (const SettingGroup& group : setting_groups()) {
    for (const Setting& setting : group.settings) keys.push_back(setting.key);
  }
  return keys;
}

// Once one key gives the file away as RabbitMQ's, those that Warren would read in other units are named too.
ComplaintsByLine complaints_about_rabbitmq_keys(const TranslatedConf& conf) {
  ComplaintsByLine complaints;
  for (const auto& [line, key, note] : conf.without_counterpart) {
    if (note.empty() || find_setting(canonical_key(key))) continue;
    complaints[line] = fmt::format("{} is RabbitMQ's, and has no counterpart: {}", key, note);
  }
  for (const auto& [line, key, note] : conf.translated) {
    if (!find_setting(canonical_key(key))) complaints[line] = fmt::format("{} is RabbitMQ's: write {}", key, note);
  }
  if (complaints.empty()) return complaints;
  for (const auto& [line, key, note] : conf.translated) {
    if (!counts_milliseconds_in_rabbitmq(key)) continue;
    complaints[line] = fmt::format("{} counts milliseconds in RabbitMQ, and seconds in Warren: write {}", key, note);
  }
  return complaints;
}

// Without its spaces, such a value would part a running node from its cluster or from its data.
bool keeps_padding(std::string_view key) {
  return key == "cluster-secret" || key == "second-secret" || key == "data-dir";
}

}  // namespace

Result<std::vector<ConfigLine>> read_settings(std::string_view file_name, std::string_view bytes) {
  auto lines = parse_config_file(bytes);
  const auto as_rabbitmq = translate_rabbitmq_conf(bytes);
  ComplaintsByLine complaints = as_rabbitmq ? complaints_about_rabbitmq_keys(*as_rabbitmq) : ComplaintsByLine();
  if (lines) {
    for (ConfigLine& line : *lines) {
      if (keeps_padding(line.key)) line.value = line.padded_value;
      if (find_setting(line.key)) continue;
      complaints.emplace(line.number, fmt::format("unknown key {}{}", line.key, suggestion(line.key, all_keys())));
    }
    if (complaints.empty()) return lines;
  }

  std::vector<std::string> told;
  if (!lines)
    told.push_back(fmt::format("{}: {}", file_name, (as_rabbitmq ? lines.error() : as_rabbitmq.error()).message));
  for (const auto& [line, complaint] : complaints)
    told.push_back(fmt::format("{}: line {}: {}", file_name, line, complaint));
  return Error{ErrorCode::Invalid, fmt::format("{}", fmt::join(told, "\n"))};
}

std::vector<std::string> warnings_about_file(std::string_view file_name, std::string_view bytes) {
  const auto lines = parse_config_file(bytes);
  if (!lines) return {};
  std::vector<std::string> warnings;
  for (const ConfigLine& line : *lines) {
    const std::string place = fmt::format("{}: line {}: {}", file_name, line.number, line.written_key);
    if (counts_milliseconds_in_rabbitmq(line.written_key) && parse_count(line.value, 1, UINT64_MAX)) {
      warnings.push_back(
          fmt::format("{0} is read as {1} seconds, where RabbitMQ reads milliseconds. Write {1}ms or {1}s to say which",
                      place, line.value));
    }
    if (keeps_padding(line.key) && line.padded_value != line.value) {
      warnings.push_back(place + " has a no-break or zero-width space at one end, which counts as part of it");
    }
  }
  return warnings;
}

}  // namespace warren::cli
