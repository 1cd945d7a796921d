#include "web/api/monitoring/metrics_text.hpp"

#include "base/text.hpp"

namespace warren::web {

void MetricsText::samples_later(std::size_t count, WriteSamples write) {
  later_.push_back({std::exchange(text_, {}), name_, count, std::move(write)});
}

bool MetricsText::read_piece(std::string& out) {
  if (later_.empty()) {
    out += std::exchange(text_, {});
    return false;
  }
  constexpr std::size_t things_per_piece = 2000;
  Later& first = later_.front();
  MetricsText piece;
  piece.text_ = std::exchange(first.text_before, {});
  piece.name_ = first.name;
  for (const std::size_t end = std::min(first.count, first.next + things_per_piece); first.next < end; ++first.next) {
    first.write(piece, first.next);
  }
  out += piece.text_;
  if (first.next == first.count) later_.pop_front();
  return true;
}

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
