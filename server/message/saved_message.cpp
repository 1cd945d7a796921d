#include "server/message/saved_message.hpp"

#include <algorithm>
#include <utility>

#include "base/buffer.hpp"
#include "server/message/properties.hpp"

namespace warren::server {
namespace {

constexpr std::uint8_t saved_as_redelivered = 1;
constexpr std::uint32_t largest_saved_body_bytes = 512 << 20;  // No node can be set to take a larger one.

bool are_long_strings(std::string_view bytes) {
  OctetReader reader(bytes);
  while (!reader.at_end()) reader.long_string();
  return reader.ok();
}

}  // namespace

std::string SavedMessage::head() const {
  Buffer out;
  put_number<std::uint8_t>(out, redelivered ? saved_as_redelivered : 0);
  put_number<std::uint64_t>(out, age.count());
  put_short_string(out, envelope.exchange);
  put_short_string(out, envelope.routing_key);
  put_long_string(out, envelope.bcc_keys);
  put_long_string(out, envelope.properties);
  put_number(out, body_bytes);
  return std::string(out.view());
}

Result<SavedMessage> SavedMessage::read(OctetReader& input) {
  SavedMessage message;
  Envelope& envelope = message.envelope;
  const auto flags = input.number<std::uint8_t>();
  message.redelivered = flags == saved_as_redelivered;
  // Every TTL and delay is over by this age, and a higher one could overflow.
  message.age = Milliseconds(std::min<std::uint64_t>(input.number<std::uint64_t>(), longest_period.count()));
  envelope.exchange = input.short_string();
  envelope.routing_key = input.short_string();
  envelope.bcc_keys = input.long_string();
  envelope.properties = input.long_string();
  message.body_bytes = input.number<std::uint32_t>();
  envelope.body = input.take(std::min<std::size_t>(message.body_bytes, input.rest().size()));

  const auto properties = Properties::parse(envelope.properties);
  if (!input.ok() || flags > saved_as_redelivered || message.body_bytes > largest_saved_body_bytes || !properties ||
      !are_long_strings(envelope.bcc_keys)) {
    return Error{ErrorCode::Invalid, "a message's record is malformed"};
  }
  WARREN_TRY(decode_table(properties->headers.value_or("")));
  if (properties->expiration) {
    const auto expiration = parse_expiration(*properties->expiration);
    WARREN_TRY(expiration);
    envelope.expiration = *expiration;
  }
  return message;
}

Publication SavedMessage::publication() const {
  Bytes payload = Bytes::uninitialised(envelope.packed_bytes() + missing_bytes());
  envelope.pack_at(payload.writable());
  const Properties properties = Properties::of(envelope.properties);
  return {std::move(payload),      body_bytes,  properties.priority.value_or(0),
          properties.persistent(), redelivered, Sender::Restore};
}

}  // namespace warren::server
