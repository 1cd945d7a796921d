// A message as a backup holds it. The layout is in docs/backup.md, and is for ever.
#pragma once

#include <cstdint>
#include <string>

#include "base/result.hpp"
#include "base/time.hpp"
#include "server/message/envelope.hpp"
#include "server/message/octets.hpp"

namespace warren::server {

struct SavedMessage {
  Envelope envelope;
  std::uint32_t body_bytes = 0;
  Milliseconds age{0};  // How long it had been in its queue, from which its TTL or its delay goes on.
  bool redelivered = false;

  // All of the record that comes before the body.
  std::string head() const;

  // Reads and checks the next record. A large one travels in pieces, so the input may end inside the body.
  static Result<SavedMessage> read(OctetReader& input);
  std::size_t missing_bytes() const { return body_bytes - envelope.body.size(); }

  // The caller writes the missing bytes, which are the last of the payload.
  Publication publication() const;
};

}  // namespace warren::server
