// A message as the API shows it.
#pragma once

#include <cstddef>
#include <limits>

#include "base/bytes.hpp"
#include "web/request.hpp"

namespace warren::web {

struct PayloadStyle {
  bool always_base64 = false;  // Otherwise only if it is not UTF-8.
  std::size_t truncate = std::numeric_limits<std::size_t>::max();
};

// Its payload, exchange, routing key and properties.
Json describe_message(const Bytes& payload, const PayloadStyle& style);

}  // namespace warren::web
