#include "base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace warren::text {
namespace {

// The length of the sequence at the front, or 0 if it is invalid (Unicode, table 3-7).
std::size_t sequence_length(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes.front());
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const std::size_t length = 2U + (lead >= 0xe0) + (lead >= 0xf0);
  if (bytes.size() < length) return 0;

  const auto second = static_cast<unsigned char>(bytes[1]);
  const bool overlong = (lead == 0xe0 && second < 0xa0) || (lead == 0xf0 && second < 0x90);
  const bool surrogate_or_too_high = (lead == 0xed && second > 0x9f) || (lead == 0xf4 && second > 0x8f);
  const bool continued = std::ranges::all_of(bytes.substr(1, length - 1), [](char c) { return (c & 0xc0) == 0x80; });
  return continued && !overlong && !surrogate_or_too_high ? length : 0;
}

std::size_t valid_prefix_length(std::string_view bytes) {
  std::size_t valid = 0;
  while (valid < bytes.size()) {
    const std::size_t length = sequence_length(bytes.substr(valid));
    if (length == 0) break;
    valid += length;
  }
  return valid;
}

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

bool is_utf8(std::string_view bytes) { return valid_prefix_length(bytes) == bytes.size(); }

std::string repair_utf8(std::string_view bytes) {
  std::string out;
  while (true) {
    const std::size_t valid = valid_prefix_length(bytes);
    out += bytes.substr(0, valid);
    if (valid == bytes.size()) return out;
    out += "\xef\xbf\xbd";
    bytes.remove_prefix(valid + 1);
  }
}

std::string printable(std::string_view bytes) {
  std::string out;
  while (!bytes.empty()) {
    const auto lead = static_cast<unsigned char>(bytes.front());
    const std::size_t length = sequence_length(bytes);
    const bool c1_control = length == 2 && lead == 0xc2 && static_cast<unsigned char>(bytes[1]) < 0xa0;
    if (length > 0 && lead >= 0x20 && lead != 0x7f && !c1_control) {
      out += bytes.substr(0, length);
      bytes.remove_prefix(length);
      continue;
    }
    const std::size_t named = std::string_view("\n\r\t").find(bytes.front());
    out += named == std::string_view::npos ? fmt::format("\\x{:02x}", lead) : fmt::format("\\{}", "nrt"[named]);
    bytes.remove_prefix(1);
  }
  return out;
}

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

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string lower_case(std::string_view text) {
  std::string out(text);
  for (char& c : out) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return out;
}

}  // namespace warren::text
