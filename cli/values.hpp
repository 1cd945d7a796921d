// The kinds of value that settings and flags take. An error says what was expected.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/network.hpp"
#include "base/result.hpp"
#include "base/time.hpp"

namespace warren::cli {

// "host:port", "[::1]:port", "host", ":port" or "port". What is left out comes from `fallback`.
Result<Address> parse_address(std::string_view text, const Address& fallback);

Result<std::uint64_t> parse_count(std::string_view text, std::uint64_t least, std::uint64_t most);
Result<bool> parse_switch(std::string_view text);

// "500ms", "10s", "30min", "1h". A bare number counts seconds.
Result<Duration> parse_duration(std::string_view text);

// Items between commas or spaces. Brackets around all of them, and quotes around each, are dropped.
std::vector<std::string_view> parse_list(std::string_view text);

}  // namespace warren::cli
