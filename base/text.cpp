#include "base/text.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace warren::text {
namespace {

// The length of the sequence at the front, or 0 if it is invalid (Unicode, table 3-7). iconv could tell too, but it
// needs a descriptor and an output buffer, and this runs on every name that is logged or shown.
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

}  // namespace

std::size_t valid_prefix_length(std::string_view bytes) {
  std::size_t valid = 0;
  while (valid < bytes.size()) {
    const std::size_t length = sequence_length(bytes.substr(valid));
    if (length == 0) break;
    valid += length;
  }
  return valid;
}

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

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1)) {
    parts.push_back(text.substr(0, end));
  }
  parts.push_back(text);
  return parts;
}

std::vector<std::string> split_words(std::string_view text, char separator) {
  std::vector<std::string> words;
  for (const std::string_view part : split(text, separator)) {
    if (const std::string_view word = trim(part); !word.empty()) words.emplace_back(word);
  }
  return words;
}

std::string lower_case(std::string_view text) {
  std::string out(text);
  for (char& c : out) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return out;
}

}  // namespace warren::text
