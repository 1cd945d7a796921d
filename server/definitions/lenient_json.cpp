#include "server/definitions/lenient_json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <string>

#include "base/text.hpp"
#include "base/text_file.hpp"

namespace warren::server {
namespace {

// Copying and printing a value are recursive, so a file that nests too deeply could overflow the stack.
constexpr int max_nesting = 64;

Error fault_at(std::string_view json, std::size_t offset, std::string_view what) {
  const auto line = std::ranges::count(json.substr(0, offset), '\n') + 1;
  return {ErrorCode::Invalid, fmt::format("line {}: {}", line, what)};
}

// Each gives the position just past what starts at `at`.
std::size_t skip_string(std::string_view json, std::size_t at) {
  for (++at; at < json.size() && json[at] != '"'; ++at) {
    if (json[at] == '\\') ++at;
  }
  return std::min(at + 1, json.size());
}

std::size_t skip_comment(std::string_view json, std::size_t at) {
  if (json.substr(at, 2) == "//") return std::min(json.find('\n', at), json.size());
  const std::size_t end = json.substr(at, 2) == "/*" ? json.find("*/", at + 2) : std::string_view::npos;
  return end == std::string_view::npos ? at : end + 2;
}

// Blanks trailing commas in place, so that positions stay as they are in the file. On the way it finds a section that
// is given twice, of which the parser would silently keep the second.
Result<> prepare_for_parser(std::string& json) {
  // The parser takes a NUL for the end of a comment or of the file, so it would read different text than is checked
  // here.
  if (const std::size_t nul = json.find('\0'); nul != std::string::npos)
    return fault_at(json, nul, "not valid JSON: a NUL byte");
  std::set<std::string_view> sections;
  std::string_view previous;
  int depth = 0;
  for (std::size_t at = 0; at < json.size();) {
    const char letter = json[at];
    const bool blank = letter == ' ' || letter == '\t' || letter == '\n';
    if (const std::size_t past = blank ? at + 1 : skip_comment(json, at); past != at) {
      at = past;
      continue;
    }
    if (letter == '[' || letter == '{') ++depth;
    if (letter == ']' || letter == '}') {
      --depth;
      if (previous == ",") json[static_cast<std::size_t>(previous.data() - json.data())] = ' ';
    }
    if (depth > max_nesting) return fault_at(json, at, fmt::format("nested more than {} levels deep", max_nesting));
    if (letter == ':' && depth == 1 && previous.starts_with('"') && !sections.insert(previous).second) {
      return fault_at(json, at, fmt::format("{} is given twice: merge the two", previous));
    }
    const std::size_t past = letter == '"' ? skip_string(json, at) : at + 1;
    previous = std::string_view(json).substr(at, past - at);
    at = past;
  }
  return {};
}

// The library says "... while parsing object - unexpected ']'; last read: '...'; expected '}'".
std::string cause_of(const nlohmann::json::parse_error& error) {
  std::string_view cause = error.what();
  if (const std::size_t dash = cause.find(" - "); dash != std::string_view::npos) cause.remove_prefix(dash + 3);
  return std::string(cause.substr(0, cause.find("; last read")));
}

}  // namespace

Result<nlohmann::json> parse_lenient_json(std::string_view file) {
  auto json = text::decode_file(file);
  WARREN_TRY(json);
  if (text::trim(*json).empty()) return Error{ErrorCode::Invalid, "the file is empty"};
  WARREN_TRY(prepare_for_parser(*json));
  try {
    return nlohmann::json::parse(*json, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const nlohmann::json::parse_error& error) {
    return fault_at(*json, std::max<std::size_t>(error.byte, 1) - 1, "not valid JSON: " + cause_of(error));
  } catch (const nlohmann::json::out_of_range&) {
    return Error{ErrorCode::Invalid, "the file holds a number that is too large"};
  }
}

}  // namespace warren::server
