// RabbitMQ drops line breaks from the names of queues and exchanges that a client declares or binds.
#pragma once

#include <string>
#include <string_view>

namespace warren::server {

inline std::string without_line_breaks(std::string_view name) {
  std::string kept(name);
  std::erase_if(kept, [](char letter) { return letter == '\r' || letter == '\n'; });
  return kept;
}

}  // namespace warren::server
