#include "server/preview/message_count.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace warren::server {

MessageCount MessageCount::no_better_than(Precision limit) const { return {number, std::max(precision, limit)}; }

MessageCount MessageCount::operator+(const MessageCount& other) const {
  return {number + other.number, std::max(precision, other.precision)};
}

std::string MessageCount::text() const {
  std::string messages = counted(number, "message", "messages");
  switch (precision) {
    case Precision::Exact:
      return messages;
    case Precision::LastKnown:
      return messages + " at the last count";
    case Precision::AtMost:
      return "up to " + messages;
    case Precision::Unknown:
      break;
  }
  return number == 0 ? "an unknown number of messages" : fmt::format("about {} and an unknown number more", messages);
}

std::string_view name_of(MessageCount::Precision precision) {
  constexpr std::array<std::string_view, 4> names = {"exact", "last_known", "at_most", "unknown"};
  return names.at(static_cast<std::size_t>(precision));
}

std::string counted(std::uint64_t number, std::string_view one, std::string_view many) {
  std::string digits = std::to_string(number);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return fmt::format("{} {}", digits, number == 1 ? one : many);
}

}  // namespace warren::server
