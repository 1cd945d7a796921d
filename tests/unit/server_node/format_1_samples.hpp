// One value of every message, command and record of format 1, with a different number or text in each field. Fields are
// set by name, so a change to their order, their widths or the order of a variant shows as different bytes.
//
// tests/fixtures/format-1.txt has the bytes that the release wrote for them. It is never regenerated, so a sample may
// follow a renamed type but must keep its name and its values.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/wire.hpp"
#include "cluster/storage/message.hpp"
#include "server/message/field_table.hpp"

namespace warren::format_1 {

struct Sample {
  std::string name;
  std::string encoded;

  // Reads the bytes as the sample's type, and encodes what it has read. Nothing if they cannot be read.
  std::function<std::optional<std::string>(std::string_view bytes)> read_and_encode;
};

class Samples {
 public:
  // Name T where the value travels as an alternative of a variant.
  template <class T>
  void add(std::string name, const T& value) {
    const auto read_and_encode = [](std::string_view bytes) -> std::optional<std::string> {
      const auto decoded = wire::decode<T>(bytes);
      if (!decoded) return std::nullopt;
      return wire::encode(*decoded);
    };
    all.push_back({std::move(name), wire::encode(value), read_and_encode});
  }

  std::vector<Sample> all;
};

void add_peer_samples(Samples& samples);
void add_consensus_samples(Samples& samples);
void add_storage_samples(Samples& samples);
void add_mirroring_samples(Samples& samples);
void add_catalog_samples(Samples& samples);
void add_session_samples(Samples& samples);
void add_statistics_samples(Samples& samples);

inline std::vector<Sample> all_samples() {
  Samples samples;
  for (const auto add : {add_peer_samples, add_consensus_samples, add_storage_samples, add_mirroring_samples,
                         add_catalog_samples, add_session_samples, add_statistics_samples}) {
    add(samples);
  }
  return std::move(samples.all);
}

inline WallTime wall_time(int milliseconds) { return WallTime(Milliseconds(milliseconds)); }

inline cluster::MessageId message_id(std::uint32_t number) { return {.epoch = Epoch(number), .counter = number + 100}; }

inline cluster::IdRanges id_ranges(std::uint32_t number) {
  return {{.first = message_id(number), .count = number + 200}};
}

inline cluster::Message stored_message() {
  return {.id = message_id(41),
          .origin = cluster::OriginId(42),
          .sequence = cluster::Sequence(43),
          .enqueued_at = wall_time(44),
          .body_bytes = 45,
          .priority = 46,
          .persistent = true,
          .resent = false,
          .payload = Bytes::copy_of("payload")};
}

inline server::FieldTable field_table() { return {{.name = "key", .value = server::FieldValue::text("value")}}; }

}  // namespace warren::format_1
