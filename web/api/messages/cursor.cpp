#include "web/api/messages/cursor.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cstdint>

namespace warren::web {

std::string cursor_at(cluster::MessageId id) { return fmt::format("{}-{}", id.epoch.value(), id.counter); }

Result<cluster::MessageId> parse_cursor(std::string_view cursor) {
  if (cursor.empty()) return cluster::MessageId{};
  const auto parse = [](std::string_view digits, auto& number) {
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
  };
  std::uint32_t epoch = 0;
  std::uint64_t counter = 0;
  parse(cursor, epoch);
  parse(cursor.substr(cursor.find('-') + 1), counter);
  const cluster::MessageId id{Epoch(epoch), counter};
  if (cursor_at(id) == cursor) return id;
  return Error{ErrorCode::Invalid, "'after' must be the 'next' of an earlier page."};
}

}  // namespace warren::web
