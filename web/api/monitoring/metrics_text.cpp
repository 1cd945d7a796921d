#include "web/api/monitoring/metrics_text.hpp"

#include "base/text.hpp"

namespace warren::web {

// Bytes that are not UTF-8 are spelled out, since two names must not become one series.
std::string label_value(std::string_view name) {
  std::string quoted = "\"";
  for (const char c : text::is_utf8(name) ? std::string(name) : text::printable(name)) {
    if (c == '\\' || c == '"' || c == '\n') quoted += '\\';
    quoted += c == '\n' ? 'n' : c;
  }
  return quoted + '"';
}

}  // namespace warren::web
