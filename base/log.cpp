#include "base/log.hpp"

#include <atomic>

namespace warren::log {
namespace {
std::atomic<Level> threshold = Level::Info;
}

void set_level(Level level) { threshold = level; }
bool enabled(Level level) { return level >= threshold; }
void write(Level /*level*/, std::string_view text) { fmt::print(stderr, "{}\n", text); }

}  // namespace warren::log
