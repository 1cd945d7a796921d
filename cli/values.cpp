#include "cli/values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "base/text.hpp"

namespace warren::cli {
namespace {

Error expected(std::string_view what, std::string_view text) {
  return {ErrorCode::Invalid, fmt::format("expected {}, not '{}'", what, text)};
}

bool only_digits(std::string_view text) { return text.find_first_not_of("0123456789") == std::string_view::npos; }

bool fit_for_host(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
         std::string_view(".-_:%").find(c) != std::string_view::npos;
}

}  // namespace

Result<Address> parse_address(std::string_view text, const Address& fallback) {
  std::string_view host = text;
  std::optional<std::string_view> port;
  if (only_digits(text)) {
    host = {};
    port = text;
  } else if (const std::size_t colon = text.rfind(':'); colon != std::string_view::npos && !text.ends_with(']')) {
    host = text.substr(0, colon);
    port = text.substr(colon + 1);
  }
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const bool well_formed =
      std::ranges::all_of(host, fit_for_host) && bracketed == (host.find(':') != std::string::npos);
  if (host.empty()) host = fallback.host;
  if (host.empty() || !well_formed) {
    return expected("HOST:PORT, with an IPv6 address in brackets", text);
  }
  if (!port) return Address{std::string(host), fallback.port};
  const auto number = parse_count(*port, 1, UINT16_MAX);
  if (!number) return expected("HOST:PORT, with a port from 1 to 65535", text);
  return Address{std::string(host), static_cast<std::uint16_t>(*number)};
}

Result<std::uint64_t> parse_count(std::string_view text, std::uint64_t least, std::uint64_t most) {
  std::uint64_t count = 0;
  const bool parsed = std::from_chars(text.data(), text.data() + text.size(), count).ec == std::errc{};
  if (parsed && only_digits(text) && count >= least && count <= most) return count;
  return expected(fmt::format("a whole number from {} to {}", least, most), text);
}

Result<bool> parse_switch(std::string_view text) {
  const std::string word = text::lower_case(text);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  return expected("true or false", text);
}

Result<Duration> parse_duration(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, Duration>, 6> units{
      {{"", 1s}, {"ms", 1ms}, {"s", 1s}, {"m", 1min}, {"min", 1min}, {"h", 1h}}};
  constexpr std::chrono::duration<double> longest = std::chrono::days(3650);
  double number = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, failure] = std::from_chars(text.data(), end, number, std::chars_format::fixed);
  const std::string unit = text::lower_case(text::trim({rest, end}));
  for (const auto& [name, span] : units) {
    if (failure != std::errc{} || name != unit || !(number >= 0 && number * span <= longest)) continue;
    return std::chrono::round<Duration>(number * span);
  }
  return expected("a time such as 500ms, 10s, 30min or 1h", text);
}

std::vector<std::string_view> parse_list(std::string_view text) {
  constexpr std::string_view separators = ", \t\n\"'";
  const bool array =
      text.ends_with(']') && (text.starts_with("[\"") || text.starts_with("['") || text.starts_with("[ "));
  if (array || text == "[]") text = text.substr(1, text.size() - 2);

  std::vector<std::string_view> items;
  while (!text.empty()) {
    const std::string_view item = text.substr(0, text.find_first_of(separators));
    if (!item.empty()) items.push_back(item);
    text.remove_prefix(std::min(item.size() + 1, text.size()));
  }
  return items;
}

}  // namespace warren::cli
