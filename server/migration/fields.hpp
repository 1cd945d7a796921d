// Reads another broker's JSON, in which any field may be absent, null or of another type from release to release.
// Nothing here throws: what is not as expected counts as absent.
#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

namespace warren::server::migration {

using Json = nlohmann::json;

inline const Json& field_at(const Json& object, const char* name) {
  static const Json absent;
  const auto found = object.find(name);
  return found == object.end() ? absent : *found;
}

inline const Json::array_t& items_of(const Json& list) {
  static const Json::array_t none;
  return list.is_array() ? list.get_ref<const Json::array_t&>() : none;
}

inline std::string text_at(const Json& object, const char* name) {
  const Json& value = field_at(object, name);
  return value.is_string() ? value.get<std::string>() : "";
}

inline std::vector<std::string> texts_at(const Json& object, const char* name) {
  std::vector<std::string> texts;
  for (const Json& item : items_of(field_at(object, name))) {
    if (item.is_string()) texts.push_back(item.get<std::string>());
  }
  return texts;
}

inline std::optional<std::uint64_t> count_at(const Json& object, const char* name) {
  const Json& value = field_at(object, name);
  return value.is_number_integer() && value >= 0 ? std::optional(value.get<std::uint64_t>()) : std::nullopt;
}

inline bool is_set(const Json& object, const char* name) { return field_at(object, name) == true; }

}  // namespace warren::server::migration
