// What an operator may set about AMQP itself. The limits that hold for every protocol are in session::Settings.
#pragma once

#include <cstdint>
#include <string>

#include "base/time.hpp"

namespace warren::server::amqp {

struct Settings {
  std::string version;  // Of the product, as clients are told.
  std::uint32_t frame_max_bytes = 131072;
  std::uint16_t channel_max = 2047;
  std::chrono::seconds heartbeat = 60s;
  Duration handshake_timeout = 10s;
};

}  // namespace warren::server::amqp
