// What a queue must remember beside its messages is replicated as markers: messages of a reserved priority that are
// never delivered, and are settled once what they say no longer matters. So it outlives a failover and a restart by
// the same rules as the messages themselves.
#pragma once

#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "cluster/mirroring/master.hpp"

namespace warren::server {

inline constexpr std::uint8_t marker_priority = 255;

// Of a message's deduplication id.
using IdDigest = std::pair<std::uint64_t, std::uint64_t>;

// A consumer gave a message back.
struct Return {
  cluster::MessageId id;
  std::uint32_t body_bytes = 0;
  std::uint32_t deliveries = 0;
  WallTime ready_at;

  void fields(auto& visit) { visit(id, body_bytes, deliveries, ready_at); }
};

// This is stored: add at the end.
using Marker = std::variant<std::vector<IdDigest>, std::vector<Return>>;

cluster::Message message_of(const Marker& marker, WallTime now, bool persistent);

// A marker that later ones have replaced is settled only when those have committed: until then a successor may lack
// them.
class SpentMarkers {
 public:
  void add(cluster::MessageId marker) { cluster::add_to(newer_, marker); }
  void settle(cluster::Master& master);

 private:
  cluster::IdRanges newer_;
  cluster::IdRanges older_;
  cluster::MessageId older_spent_by_;
};

}  // namespace warren::server
