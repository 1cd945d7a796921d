#include "cli/serve/config_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "base/text_file.hpp"

namespace warren::cli {
namespace {

bool says_nothing(std::string_view line) {
  return line.empty() || line.starts_with('#') || line.starts_with(';') || line.starts_with("//");
}

// Text that was copied from a web page or a word processor brings spaces that cannot be told from plain ones, or seen.
std::string_view trim_all_spaces(std::string_view text) {
  constexpr std::string_view spaces[] = {" ",      "\t",     "\u00a0", "\u2002", "\u2003", "\u2007",
                                         "\u2009", "\u200b", "\u202f", "\u2060", "\u3000", "\ufeff"};
  for (std::size_t before = 0; std::exchange(before, text.size()) != text.size();) {
    for (const std::string_view space : spaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

// A comment starts at a # that follows a space, outside quotes. Nothing if a quote is left open or has text after it.
std::optional<std::string_view> bare_value(std::string_view written) {
  const std::string_view value = text::trim(written);
  if (!value.starts_with('"') && !value.starts_with('\'')) {
    return text::trim(written.substr(0, std::min(written.find(" #"), written.find("\t#"))));
  }
  const std::size_t closing = value.find(value.front(), 1);
  if (closing == std::string_view::npos) return std::nullopt;
  std::string_view rest = text::trim(value.substr(closing + 1));
  if (rest.starts_with(',')) rest = text::trim(rest.substr(1));
  return says_nothing(rest) ? std::optional(value.substr(1, closing - 1)) : std::nullopt;
}

// Spaces within quotes are meant.
std::optional<std::string_view> trimmed_value(std::string_view written) {
  const std::string_view trimmed = trim_all_spaces(written);
  const bool quoted = trimmed.starts_with('"') || trimmed.starts_with('\'');
  if (quoted && bare_value(trimmed)) return bare_value(trimmed);
  const auto value = bare_value(written);
  return value ? std::optional(trim_all_spaces(*value)) : std::nullopt;
}

}  // namespace

std::string canonical_key(std::string_view written) {
  std::string key = text::lower_case(trim_all_spaces(written));
  std::ranges::replace_if(key, [](char c) { return c == '_' || c == '.'; }, '-');
  for (const std::string_view prefix : {"export ", "--", "warren-"}) {
    if (key.starts_with(prefix)) key.erase(0, prefix.size());
  }
  return key;
}

Result<std::vector<ConfigLine>> parse_config_file(std::string_view bytes) {
  const auto decoded = text::decode_file(bytes);
  WARREN_TRY(decoded);

  std::vector<ConfigLine> lines;
  std::string_view rest = *decoded;
  for (std::size_t number = 1; !rest.empty(); ++number) {
    const std::size_t length = std::min(rest.find('\n'), rest.size());
    const std::string_view line = text::trim(rest.substr(0, length));
    rest.remove_prefix(std::min(length + 1, rest.size()));
    const bool heading = line.starts_with('[') && line.ends_with(']');
    if (says_nothing(trim_all_spaces(line)) || heading) continue;

    const auto mistake = [&](std::string_view what) {
      return Error{ErrorCode::Invalid, fmt::format("line {} {}", number, what)};
    };
    const std::size_t separator = line.find_first_of("=:");
    if (separator == std::string_view::npos || separator == 0) return mistake("is not of the form key = value");
    const std::string_view key = line.substr(0, separator);
    const auto value = trimmed_value(line.substr(separator + 1));
    if (!value) return mistake("has a quote that does not enclose the whole value");
    lines.push_back({canonical_key(key), std::string(*value), number, std::string(trim_all_spaces(key)),
                     std::string(bare_value(line.substr(separator + 1)).value_or(*value))});
  }
  return lines;
}

}  // namespace warren::cli
