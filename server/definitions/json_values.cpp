#include "server/definitions/json_values.hpp"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace warren::server {

const nlohmann::json* json_field(const nlohmann::json& object, std::string_view name) {
  const auto found = object.find(name);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

std::optional<bool> as_flag(const nlohmann::json& value) {
  if (value.is_boolean()) return value.get<bool>();
  const std::string word = value.is_string() ? text::lower_case(value.get<std::string>()) : "";
  if (word != "true" && word != "false") return std::nullopt;
  return word == "true";
}

std::optional<std::int64_t> as_whole_number(const nlohmann::json& value) {
  if (!value.is_string() && !value.is_number_integer()) return std::nullopt;
  const std::string written = value.is_string() ? value.get<std::string>() : value.dump();
  const std::string_view digits = text::trim(written);
  std::int64_t number = 0;
  const auto [end, fault] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (fault != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
  return number;
}

std::optional<std::vector<std::string>> as_tags(const nlohmann::json& value) {
  std::vector<std::string> tags;
  for (const nlohmann::json& item : value) {  // A string yields itself.
    if (!item.is_string()) return std::nullopt;
    std::string_view rest = item.get_ref<const std::string&>();
    while (!rest.empty()) {
      const std::size_t comma = std::min(rest.find(','), rest.size());
      if (const std::string_view tag = text::trim(rest.substr(0, comma)); !tag.empty()) tags.emplace_back(tag);
      rest.remove_prefix(std::min(comma + 1, rest.size()));
    }
  }
  return tags;
}

}  // namespace warren::server
