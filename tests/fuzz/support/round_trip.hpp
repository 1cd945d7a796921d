// Whatever decodes is written back, and read again, unchanged.
#pragma once

#include "base/wire.hpp"
#include "tests/fuzz/support/fuzzer.hpp"

namespace warren::test {

template <class Message>
void decode_twice(std::string_view input) {
  const auto message = wire::decode<Message>(Bytes::copy_of(input));
  if (!message) return;
  const std::string written = wire::encode(*message, highest_level);
  const auto again = wire::decode<Message>(written);
  REQUIRE(again);
  REQUIRE(wire::encode(*again, highest_level) == written);
}

}  // namespace warren::test
