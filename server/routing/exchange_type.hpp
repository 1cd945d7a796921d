// The kinds of exchange, and their names.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/result.hpp"

namespace warren::server {

enum class ExchangeType : std::uint8_t { Direct, Fanout, Topic, Headers, ConsistentHash, ModulusHash, DelayedMessage };

inline constexpr std::array exchange_types = {
    ExchangeType::Direct,         ExchangeType::Fanout,      ExchangeType::Topic,         ExchangeType::Headers,
    ExchangeType::ConsistentHash, ExchangeType::ModulusHash, ExchangeType::DelayedMessage};

std::string_view name_of(ExchangeType type);
Result<ExchangeType> exchange_type_named(std::string_view name);

}  // namespace warren::server
