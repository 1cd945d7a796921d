// A link from an exchange to a queue or to another exchange.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/ids.hpp"
#include "server/message/field_table.hpp"

namespace warren::server {

enum class Resource : std::uint8_t { Queue, Exchange };
constexpr auto last_values(Resource /*any*/) { return std::array{Resource::Exchange}; }

inline std::string_view name_of(Resource type) { return type == Resource::Queue ? "queue" : "exchange"; }

struct Binding {
  std::string source;
  Resource destination_type = Resource::Queue;
  std::string destination;
  std::string routing_key;
  FieldTable arguments;

  void fields(auto& visit) { visit(source, destination_type, destination, routing_key, arguments); }
};

// An encoding that is equal for tables that differ only in their order or in the widths of their numbers, since JSON
// keeps neither. It is empty for an empty table.
std::string canonical_form(const FieldTable& arguments);

// Where a matching binding sends a message.
struct Destination {
  std::string name;
  QueueId queue;  // Zero for an exchange.

  auto operator<=>(const Destination&) const = default;
};

}  // namespace warren::server
