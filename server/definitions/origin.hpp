// Who wrote a definitions file. The two brokers share the format, but give some of its words different meanings.
#pragma once

#include <compare>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>

namespace warren::server {

struct RabbitRelease {
  int series = 3;
  int branch = 10;

  auto operator<=>(const RabbitRelease&) const = default;
};

struct FileOrigin {
  // A file that names no broker was written by a person or a script, for either one.
  enum class Writer : std::uint8_t { Unknown, RabbitMq, Warren };

  Writer writer = Writer::Unknown;
  RabbitRelease release;        // If the file names none, the one whose behaviour Warren follows.
  bool by_rabbitmqctl = false;  // It writes some objects as Erlang does, as lists of pairs.

  static FileOrigin of(const nlohmann::json& file);

  bool is_rabbitmq() const { return writer == Writer::RabbitMq; }
  bool is_warren() const { return writer == Writer::Warren; }
};

}  // namespace warren::server
