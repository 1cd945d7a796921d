#include "server/routing/exchange_type.hpp"

#include <fmt/core.h>

namespace warren::server {

std::string_view name_of(ExchangeType type) {
  constexpr std::array<std::string_view, exchange_types.size()> names = {
      "direct", "fanout", "topic", "headers", "x-consistent-hash", "x-modulus-hash", "x-delayed-message"};
  return names.at(static_cast<std::size_t>(type));
}

Result<ExchangeType> exchange_type_named(std::string_view name) {
  for (const ExchangeType type : exchange_types) {
    if (name_of(type) == name) return type;
  }
  return Error{ErrorCode::Invalid, fmt::format("unknown exchange type '{}'", name)};
}

}  // namespace warren::server
