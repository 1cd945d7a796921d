// A published message in one allocation: where it was sent, its properties as they arrived, and its body. This is
// the payload that the replicated store keeps, so its layout is part of the disk format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "base/time.hpp"
#include "server/message/field_table.hpp"

namespace warren::server {

// Views into a payload, or into whatever a payload is about to be made from.
struct Envelope {
  std::string_view exchange;
  std::string_view routing_key;
  std::string_view properties;  // The flags and the property list of the content header.
  std::string_view body;
  std::optional<Milliseconds> expiration;  // Parsed once, so that a queue need not look into the properties.
  std::string_view bcc_keys;               // The BCC header's routing keys, as long strings, for dead-lettering.

  static Envelope of(const Bytes& payload);  // Constant time.
  Bytes pack() const;

  // For a caller that has the memory, with at least packed_bytes() of room. The body comes last, so one that is still
  // to arrive can be written after it.
  std::size_t packed_bytes() const;
  void pack_at(char* at) const;
};

// Who sends a message to a queue. Another queue will remove its own copy, so what it sends is never dropped as a
// duplicate.
enum class Sender : std::uint8_t {
  Client,
  Forwarder,
  // A move, at feature level 2. The message can as well stay where it is, so a full queue simply refuses it: whatever
  // its overflow setting, it drops no other message and dead-letters no copy.
  Mover,
  // A backup that is being restored. The queue held the message before, so it takes it whatever its limits.
  Restore,
};

// A message on its way to queues.
struct Publication {
  Bytes payload;
  std::uint32_t body_bytes = 0;
  std::uint8_t priority = 0;
  bool persistent = false;
  bool maybe_repeated = false;  // A consumer may have seen it, so it is delivered as redelivered.
  Sender sender = Sender::Client;
};

enum class DeathReason : std::uint8_t { Rejected, Expired, MaxLength, DeliveryLimit };

struct Death {
  DeathReason reason = DeathReason::Rejected;
  std::string_view queue;
  WallTime time;
  std::string_view exchange;                    // The dead-letter exchange.
  std::optional<std::string_view> routing_key;  // Replaces the message's own.
};

struct DeadLetter {
  Publication publication;                // With x-death brought up to date and no expiration.
  std::vector<std::string> routing_keys;  // With those of CC and BCC.
  FieldTable headers;
  // Queues that it has died in since a consumer last rejected it. Sending it to one of them would make a cycle.
  std::vector<std::string> cycle;
};

DeadLetter make_dead_letter(const Bytes& payload, const Death& death);

// Returns a copy of the payload with this header set.
Bytes with_header(const Bytes& payload, std::string_view name, FieldValue value);

// Decodes the payload's headers. The table is empty if it has none.
FieldTable headers_of(const Bytes& payload);

}  // namespace warren::server
