#include "base/text_file.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <cstdint>

#include "base/text.hpp"

namespace warren::text {
namespace {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

// Stops at the first unit that it cannot convert, and leaves a byte there that is not UTF-8, so that the caller reports
// its line.
std::string convert_to_utf8(std::string bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return "\xff";
  std::string out(bytes.size() * 2, '\0');
  char* from = bytes.data();
  char* to = out.data();
  std::size_t unread = bytes.size();
  std::size_t room = out.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  out.resize(out.size() - room);
  if (unread > 0) out += '\xff';
  return out;
}

// iconv must be told the encoding, and release 0.1 read UTF-16 even without a byte-order mark. Such a file begins with
// an ASCII character, one of whose two bytes is zero.
const char* encoding_of(std::string_view bytes) {
  if (bytes.size() < 2) return "UTF-8";
  if (bytes.starts_with("\xfe\xff") || bytes[0] == '\0') return "UTF-16BE";
  return bytes.starts_with("\xff\xfe") || bytes[1] == '\0' ? "UTF-16LE" : "UTF-8";
}

}  // namespace

Result<std::string> decode_file(std::string_view bytes) {
  const std::string decoded = convert_to_utf8(std::string(bytes), encoding_of(bytes));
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
