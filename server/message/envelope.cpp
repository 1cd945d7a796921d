// The layout of a payload, with numbers big-endian:
//
//   1  format (low four bits) and flags      8  expiration in ms, if flagged
//   1  length of the exchange                4+ blind keys with their length, if flagged
//   1  length of the routing key             then the exchange, the routing key, the properties and the body
//   4  length of the properties
#include "server/message/envelope.hpp"

#include "base/check.hpp"
#include "server/message/octets.hpp"
#include "server/message/properties.hpp"

namespace warren::server {
namespace {

constexpr unsigned envelope_format = 1;
constexpr unsigned envelope_format_mask = 0x0f;
constexpr unsigned has_expiration = 0x10;
constexpr unsigned has_blind_keys = 0x20;
constexpr std::size_t envelope_fixed_bytes = 7;

}  // namespace

[[gnu::flatten]] Envelope Envelope::of(const Bytes& payload) {
  WARREN_CHECK(payload.size() >= envelope_fixed_bytes, "a payload is a packed envelope");
  const char* head = payload.data();
  const unsigned flags = load_number<std::uint8_t>(head);
  OctetReader reader({head + envelope_fixed_bytes, payload.size() - envelope_fixed_bytes});
  Envelope envelope;
  if ((flags & has_expiration) != 0) envelope.expiration.emplace(reader.number<std::uint64_t>());
  if ((flags & has_blind_keys) != 0) envelope.bcc_keys = reader.long_string();
  envelope.exchange = reader.take(load_number<std::uint8_t>(head + 1));
  envelope.routing_key = reader.take(load_number<std::uint8_t>(head + 2));
  envelope.properties = reader.take(load_number<std::uint32_t>(head + 3));
  envelope.body = reader.rest();
  WARREN_CHECK(reader.ok() && (flags & envelope_format_mask) == envelope_format, "a payload is a packed envelope");
  return envelope;
}

Bytes Envelope::pack() const {
  Bytes payload = Bytes::uninitialised(packed_bytes());
  pack_at(payload.writable());
  return payload;
}

std::size_t Envelope::packed_bytes() const {
  const std::size_t optional_bytes =
      (expiration ? sizeof(std::uint64_t) : 0) + (bcc_keys.empty() ? 0 : sizeof(std::uint32_t) + bcc_keys.size());
  return envelope_fixed_bytes + optional_bytes + exchange.size() + routing_key.size() + properties.size() + body.size();
}

void Envelope::pack_at(char* at) const {
  WARREN_CHECK(exchange.size() <= short_string_max_bytes && routing_key.size() <= short_string_max_bytes,
               "names were checked on their way in");
  const unsigned flags = envelope_format | (expiration ? has_expiration : 0) | (bcc_keys.empty() ? 0 : has_blind_keys);
  at = store_number(at, static_cast<std::uint8_t>(flags));
  at = store_number(at, static_cast<std::uint8_t>(exchange.size()));
  at = store_number(at, static_cast<std::uint8_t>(routing_key.size()));
  at = store_number(at, static_cast<std::uint32_t>(properties.size()));
  if (expiration) at = store_number(at, static_cast<std::uint64_t>(expiration->count()));
  if (!bcc_keys.empty()) at = store_bytes(store_number(at, static_cast<std::uint32_t>(bcc_keys.size())), bcc_keys);
  store_bytes(store_bytes(store_bytes(store_bytes(at, exchange), routing_key), properties), body);
}

Bytes with_header(const Bytes& payload, std::string_view name, FieldValue value) {
  FieldTable headers = headers_of(payload);
  set_field(headers, name, std::move(value));
  Envelope envelope = Envelope::of(payload);
  const std::string properties = Properties::of(envelope.properties).encode_with(headers);
  envelope.properties = properties;
  return envelope.pack();
}

FieldTable headers_of(const Bytes& payload) {
  const auto properties = Properties::parse(Envelope::of(payload).properties);
  if (!properties || !properties->headers) return {};
  auto headers = decode_table(*properties->headers);
  return headers ? std::move(*headers) : FieldTable{};
}

}  // namespace warren::server
