// What a queue's master and its mirrors say to each other.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "cluster/placement/placement.hpp"
#include "cluster/storage/id_list.hpp"

namespace warren::cluster {

// One connection of a master to a mirror. Whatever arrives under another id is from before a gap, and is ignored.
struct StreamId {
  Epoch epoch;
  std::uint32_t number = 0;

  auto operator<=>(const StreamId&) const = default;
  void fields(auto& visit) { visit(epoch, number); }
};

// Settles go to the mirrors in numbered rounds, from 1.
using SettleRound = Tagged<struct SettleRoundTag>;

// A place in a stream. The mirror acknowledges it once it has synced all that came before.
struct Position {
  MessageId through;  // It then holds every unsettled message up to here.
  SettleRound round;
  std::uint64_t bytes = 0;  // Sent so far, for the window.

  bool operator==(const Position&) const = default;
  void fields(auto& visit) { visit(through, round, bytes); }
};

// Opens a stream. The mirror answers once it has applied this version of the placement.
struct OpenStream {
  StreamId stream;
  PlacementVersion version;

  void fields(auto& visit) { visit(stream, version); }
};

struct HeldIds {
  StreamId stream;
  ReplicaId replica;
  IdList held;

  void fields(auto& visit) { visit(stream, replica, held); }
};

struct Changes {
  IdList removed;
  Messages appended;
  bool barrier = false;                       // The removals so far must be on disk before the ack.
  std::optional<std::string> successor_note;  // What the master wants a successor to know. Kept in memory only.

  // The sum of the removed messages' body_bytes, where it would cost the mirror many reads to find that out.
  std::optional<std::uint64_t> removed_body_bytes;

  void fields(auto& visit) {
    visit(removed, appended, barrier, successor_note);
    visit.added(level_2, "removed_body_bytes", removed_body_bytes);
  }
};

struct Batch {
  StreamId stream;
  Position position;
  Changes changes;

  void fields(auto& visit) { visit(stream, position, changes); }
};

struct BatchAck {
  StreamId stream;
  Position position;
  ReplicaId renewed;  // Unless zero, the mirror's id from here on. See Mirror::append().

  void fields(auto& visit) {
    visit(stream, position);
    visit.added(level_2, "renewed", renewed);
  }
};

// The mirror cannot go on with this stream, and wants the master to open a new one.
struct StreamBroken {
  StreamId stream;

  void fields(auto& visit) { visit(stream); }
};

// Sent by a master that is repairing its replica. The mirror answers once it has applied this version, with a HeldIds
// for stream number zero, which no OpenStream uses.
struct HeldIdsRequest {
  static constexpr FeatureLevel since = level_2;
  Epoch epoch;
  PlacementVersion version;

  void fields(auto& visit) { visit(epoch, version); }
};

// Sent by a master that is repairing its replica. The mirror returns the messages among `ids` that it can read, in
// order, up to about 512 KiB.
struct ReadRequest {
  static constexpr FeatureLevel since = level_2;
  StreamId request;
  IdRanges ids;

  void fields(auto& visit) { visit(request, ids); }
};

struct ReadReply {
  static constexpr FeatureLevel since = level_2;
  StreamId request;
  Messages messages;  // Empty if it can read none of them.

  void fields(auto& visit) { visit(request, messages); }
};

using ToMirror = std::variant<OpenStream, Batch, HeldIdsRequest, ReadRequest>;
using ToMaster = std::variant<HeldIds, BatchAck, StreamBroken, ReadReply>;

// The placement version that a mirror must have applied before it answers this message, if there is one.
inline std::optional<PlacementVersion> version_needed_for(const ToMirror& message) {
  if (const auto* request = std::get_if<OpenStream>(&message)) return request->version;
  if (const auto* request = std::get_if<HeldIdsRequest>(&message)) return request->version;
  return std::nullopt;
}

}  // namespace warren::cluster
