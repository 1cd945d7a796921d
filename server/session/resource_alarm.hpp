// What a node is short of. While any node has an alarm, publishers on every node must wait.
#pragma once

#include <string_view>

#include "base/result.hpp"

namespace warren::server {

struct ResourceAlarm {
  bool memory = false;
  bool disk = false;

  bool operator==(const ResourceAlarm&) const = default;

  // In RabbitMQ's words, which some clients match. Nodes also send each other their alarms in this form.
  std::string_view text() const {
    if (memory) return disk ? "low on memory & disk" : "low on memory";
    return disk ? "low on disk" : "low on resources";
  }
  static ResourceAlarm from_text(std::string_view text) {
    return {.memory = text.find("memory") != std::string_view::npos, .disk = text.ends_with("disk")};
  }
};

// For a client that cannot be made to wait.
inline Error publishing_paused() {
  return {ErrorCode::Unavailable, "Publishing is paused while a node has a memory or disk alarm."};
}

}  // namespace warren::server
