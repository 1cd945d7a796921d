#include "base/sizes.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>

#include "base/text.hpp"

namespace warren::text {
namespace {

std::optional<double> bytes_in_unit(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const std::size_t rank = std::string_view("kmgt").find(unit.front());
  if (rank == std::string_view::npos) return std::nullopt;
  unit.remove_prefix(1);
  if (unit == "b") return std::pow(1000, rank + 1);
  if (unit.empty() || unit == "i" || unit == "ib") return std::pow(1024, rank + 1);
  return std::nullopt;
}

}  // namespace

std::string human_size(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double size = static_cast<double>(bytes) / 1024;
  std::size_t rank = 0;
  for (; size >= 1023.95; ++rank) size /= 1024;
  return fmt::format("{:g} {}iB", std::round(size * 10) / 10, "KMGTPE"[rank]);
}

Result<std::uint64_t> parse_size(std::string_view text) {
  text = trim(text);
  double number = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, failure] = std::from_chars(text.data(), end, number, std::chars_format::fixed);
  const auto unit = bytes_in_unit(lower_case(trim({rest, end})));
  if (failure == std::errc{} && unit && number >= 0 && number * *unit < 0x1p63) {
    return static_cast<std::uint64_t>(std::llround(number * *unit));
  }
  return Error{ErrorCode::Invalid, fmt::format("'{}' is not a size such as 1048576, 64MiB or 2GB", text)};
}

}  // namespace warren::text
