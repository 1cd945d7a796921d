#include "server/routing/exchange_type.hpp"

#include <fmt/core.h>

namespace warren::server {

std::string_view name_of(ExchangeType type) {
  constexpr std::array<std::string_view, exchange_types.size()> names = {
      "direct", "fanout", "topic", "headers", "x-consistent-hash", "x-modulus-hash"};
  return names.at(static_cast<std::size_t>(type));
}

Result<ExchangeType> exchange_type_named(std::string_view name) {
  for (const ExchangeType type : exchange_types) {
    if (name_of(type) == name) return type;
  }
  const std::string_view advice = name == "x-delayed-message"
                                      ? ": Warren has no delayed exchanges. Use a queue with x-message-ttl and "
                                        "x-dead-letter-exchange"
                                      : "";
  return Error{ErrorCode::Invalid, fmt::format("unknown exchange type '{}'{}", name, advice)};
}

}  // namespace warren::server
