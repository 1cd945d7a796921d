#include "web/url.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/text.hpp"

namespace warren::web {
namespace {

Result<Parameters> parse_query(std::string text) {
  std::ranges::replace(text, '+', ' ');
  Parameters query;
  for (const std::string_view pair : split(text, '&')) {
    const std::size_t equals = pair.find('=');
    const auto name = percent_decode(pair.substr(0, equals));
    const auto value = percent_decode(equals == std::string_view::npos ? "" : pair.substr(equals + 1));
    WARREN_TRY(name);
    WARREN_TRY(value);
    query.emplace(*name, *value);
  }
  return query;
}

}  // namespace

Result<Target> parse_target(std::string_view target) {
  if (!target.starts_with('/')) return Error{ErrorCode::Invalid, "The path must start with a slash."};
  const std::size_t mark = target.find('?');
  std::string_view path = target.substr(0, mark).substr(1);
  if (path.ends_with('/')) path.remove_suffix(1);

  Target parsed;
  for (const std::string_view part : split(path, '/')) {
    auto segment = percent_decode(part);
    WARREN_TRY(segment);
    parsed.segments.push_back(*std::move(segment));
  }
  if (mark != std::string_view::npos) {
    auto query = parse_query(std::string(target.substr(mark + 1)));
    WARREN_TRY(query);
    parsed.query = *std::move(query);
  }
  return parsed;
}

Result<std::string> percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      decoded += text[i];
      continue;
    }
    const std::string_view digits = text.substr(i + 1, 2);
    unsigned char byte = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr - digits.data() != 2) {
      return Error{ErrorCode::Invalid, fmt::format("'{}' in the URL has a stray percent sign: write it as %25.", text)};
    }
    decoded += static_cast<char>(byte);
    i += 2;
  }
  return decoded;
}

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = std::isalnum(byte) != 0 || c == '-' || c == '.' || c == '_' || c == '~';
    encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return encoded;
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
    if (const std::string_view word = text::trim(part); !word.empty()) words.emplace_back(word);
  }
  return words;
}

}  // namespace warren::web
