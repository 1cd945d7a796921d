// A message as the replicated store sees it: an opaque payload, and the few facts that must outlive a master.
#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "base/bytes.hpp"
#include "base/ids.hpp"
#include "base/time.hpp"

namespace warren::cluster {

// Never reused. A master counts from 1 in its epoch, so the zero id is below every message.
struct MessageId {
  Epoch epoch;
  std::uint64_t counter = 0;

  MessageId next() const { return {epoch, counter + 1}; }
  MessageId previous() const { return {epoch, counter - 1}; }
  bool operator==(const MessageId&) const = default;

  // Written out because g++ does not inline the default, which the path of each message asks for several times.
  std::strong_ordering operator<=>(const MessageId& other) const {
    return epoch == other.epoch ? counter <=> other.counter : epoch.value() <=> other.epoch.value();
  }
  void fields(auto& visit) { visit(epoch, counter); }
  friend std::size_t hash_value(MessageId id) { return id.counter ^ (std::uint64_t{id.epoch.value()} << 44); }
};

inline constexpr MessageId highest_id{Epoch(UINT32_MAX), UINT64_MAX};

// Consecutive ids of one epoch.
struct IdRange {
  MessageId first;
  std::uint64_t count = 0;

  MessageId last() const { return {first.epoch, first.counter + count - 1}; }
  bool operator==(const IdRange&) const = default;
  void fields(auto& visit) { visit(first, count); }
};

// In any order unless a function says otherwise.
using IdRanges = std::vector<IdRange>;

inline void add_to(IdRanges& ranges, MessageId id) {
  if (!ranges.empty() && ranges.back().last().next() == id) {
    ++ranges.back().count;
  } else {
    ranges.push_back({id, 1});
  }
}

void for_each_id(const IdRanges& ranges, auto&& visit) {
  for (const IdRange& range : ranges) {
    for (std::uint64_t i = 0; i < range.count; ++i) visit(MessageId{range.first.epoch, range.first.counter + i});
  }
}

// Where a publish entered the cluster: one event loop of one boot of one node.
using OriginId = Tagged<struct OriginTag>;

// Rises with each publish of an origin. One queue sees gaps, since the origin numbers all its publishes together.
using Sequence = Tagged<struct SequenceTag>;

struct Message {
  MessageId id;
  OriginId origin;
  Sequence sequence;
  WallTime enqueued_at;
  std::uint32_t body_bytes = 0;  // What it counts for in the queue's size.
  std::uint8_t priority = 0;
  bool persistent = false;
  bool resent = false;  // Its origin had sent it before, so a consumer may have seen it.
  Bytes payload;

  bool operator==(const Message&) const = default;
  void fields(auto& visit) {
    visit(id, origin, sequence, enqueued_at, body_bytes, priority, persistent, resent, payload);
  }
};

using Messages = std::vector<Message>;

}  // namespace warren::cluster
