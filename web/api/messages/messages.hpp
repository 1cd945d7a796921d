// A message as the API shows it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>

#include "base/bytes.hpp"
#include "web/request.hpp"

namespace warren::web {

struct PayloadStyle {
  bool always_base64 = false;  // Otherwise only if it is not UTF-8.
  std::size_t truncate = std::numeric_limits<std::size_t>::max();
};

// From the options `encoding`, which is auto or base64, and `truncate`.
Result<PayloadStyle> read_payload_style(std::string_view encoding, std::int64_t truncate);

// Its payload, exchange, routing key and properties.
Json describe_message(const Bytes& payload, const PayloadStyle& style);

}  // namespace warren::web
