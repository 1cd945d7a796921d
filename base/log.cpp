#include "base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <atomic>
#include <memory>
#include <string>

#include "base/log_format.hpp"
#include "base/text.hpp"

namespace warren::log {
namespace {

std::atomic<Level> threshold = Level::Info;
std::atomic<Format> line_format = Format::Text;

std::string json_escaped(std::string_view bytes) {
  std::string out;
  for (const char c : text::repair_utf8(bytes)) {
    if (c == '"' || c == '\\') out += '\\';
    out += c >= 0 && c < ' ' ? fmt::format("\\u{:04x}", static_cast<int>(c)) : std::string(1, c);
  }
  return out;
}

std::unique_ptr<spdlog::logger> make_logger(Format format, std::string_view node) {
  auto made = std::make_unique<spdlog::logger>(json_escaped(node), std::make_shared<spdlog::sinks::stderr_sink_mt>());
  made->set_level(spdlog::level::debug);
  made->set_pattern(format == Format::Json
                        ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","node":"%n","message":"%v"})"
                        : "%Y-%m-%dT%H:%M:%S.%eZ %n %l: %v",
                    spdlog::pattern_time_type::utc);
  return made;
}

std::unique_ptr<spdlog::logger>& logger() {
  static auto instance = make_logger(Format::Text, "warren");
  return instance;
}

}  // namespace

void set_level(Level level) { threshold = level; }
bool enabled(Level level) { return level >= threshold.load(std::memory_order_relaxed); }

void set_format(Format format, std::string_view node) {
  line_format = format;
  logger() = make_logger(format, node);
}

// Names from clients appear in lines, and must not be able to forge one or steer a terminal.
void write(Level level, std::string_view text) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err,
                              spdlog::level::off};
  const std::string line = line_format == Format::Json ? json_escaped(text) : text::printable(text);
  logger()->log(levels.at(static_cast<std::size_t>(level)), spdlog::string_view_t(line));
}

}  // namespace warren::log
