#include "web/api/messages/message_filter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

namespace warren::web {
namespace {

using server::MessageFilter;

constexpr std::array<std::pair<const char*, std::optional<std::string> MessageFilter::*>, 4> filter_fields = {{
    {"routing_key", &MessageFilter::routing_key},
    {"header", &MessageFilter::header_name},
    {"header_value", &MessageFilter::header_value},
    {"reason", &MessageFilter::death_reason},
}};

constexpr std::array<std::string_view, 4> death_reasons = {"rejected", "expired", "maxlen", "delivery_limit"};

}  // namespace

Result<MessageFilter> read_message_filter(const Json& conditions) {
  MessageFilter filter;
  std::vector<std::string_view> names;
  for (const auto& [name, member] : filter_fields) {
    names.emplace_back(name);
    const Json value = conditions.value(name, Json());
    if (value.is_structured()) return Error{ErrorCode::Invalid, fmt::format("'{}' must be a string.", name)};
    if (!value.is_null()) filter.*member = value.is_string() ? value.get<std::string>() : value.dump();
  }
  WARREN_TRY(check_known_fields(conditions, "The filter", names));
  if (filter.header_value && !filter.header_name) return Error{ErrorCode::Invalid, "'header_value' needs 'header'."};
  if (filter.death_reason && std::ranges::count(death_reasons, *filter.death_reason) == 0) {
    return Error{ErrorCode::Invalid, fmt::format("'reason' must be one of {}.", fmt::join(death_reasons, ", "))};
  }
  return filter;
}

Json describe_message_filter(const MessageFilter& filter) {
  Json conditions = Json::object();
  for (const auto& [name, member] : filter_fields) {
    if (const auto& value = filter.*member) conditions[name] = *value;
  }
  return conditions;
}

Result<> check_known_fields(const Json& object, std::string_view what, const std::vector<std::string_view>& known) {
  for (auto field = object.begin(); field != object.end(); ++field) {
    if (std::ranges::count(known, field.key()) > 0) continue;
    return Error{ErrorCode::Invalid,
                 fmt::format("{} has an unknown field '{}'. It takes {}.", what, field.key(), fmt::join(known, ", "))};
  }
  return {};
}

}  // namespace warren::web
