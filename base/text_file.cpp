#include "base/text_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/text.hpp"

namespace warren::text {
namespace {

void append_code_point(std::string& out, std::uint32_t point) {
  constexpr std::array<std::uint32_t, 4> leads{0x00, 0xc0, 0xe0, 0xf0};
  std::uint32_t trailing = 0U + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
  out += static_cast<char>(leads[trailing] | (point >> (6 * trailing)));
  while (trailing-- > 0) out += static_cast<char>(0x80 | ((point >> (6 * trailing)) & 0x3f));
}

// A lone surrogate or half a unit comes out as invalid UTF-8, for the caller to report along with its line.
std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit_at = [&](std::size_t at) -> std::uint32_t {
    if (at + 1 >= bytes.size()) return 0;
    const std::uint32_t first = static_cast<unsigned char>(bytes[at]);
    const std::uint32_t second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? (first << 8) | second : (second << 8) | first;
  };
  std::string out;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    std::uint32_t point = unit_at(at);
    if ((point & 0xfc00) == 0xd800 && (unit_at(at + 2) & 0xfc00) == 0xdc00) {
      at += 2;
      point = 0x10000 + ((point & 0x3ff) << 10) + (unit_at(at) & 0x3ff);
    }
    append_code_point(out, point);
  }
  if (bytes.size() % 2 != 0) out += '\xff';
  return out;
}

// Without a mark, UTF-16 shows in the zero byte of its first character.
std::string to_utf8(std::string_view bytes) {
  if (bytes.starts_with("\xfe\xff") || (bytes.size() > 1 && bytes[0] == '\0')) return from_utf16(bytes, true);
  if (bytes.starts_with("\xff\xfe") || (bytes.size() > 1 && bytes[1] == '\0')) return from_utf16(bytes, false);
  return std::string(bytes);
}

}  // namespace

Result<std::string> decode_file(std::string_view bytes) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  const std::string decoded = to_utf8(bytes);
  std::string_view rest = decoded;
  while (rest.starts_with(byte_order_mark)) rest.remove_prefix(byte_order_mark.size());

  std::string out;
  out.reserve(rest.size());
  char previous = 0;
  for (const char c : rest) {
    if (c != '\n' || previous != '\r') out += c == '\r' ? '\n' : c;
    previous = c;
  }
  const std::string_view valid = std::string_view(out).substr(0, valid_prefix_length(out));
  if (valid.size() == out.size()) return out;
  return Error{ErrorCode::Invalid,
               fmt::format("line {} is not valid text: save the file as UTF-8", std::ranges::count(valid, '\n') + 1)};
}

}  // namespace warren::text
