// The cluster's history: bounded, durable and the same on every node.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"

namespace warren::server {

// These are stored: add at the end.
enum class EventKind : std::uint8_t { Promotion, InSync, Membership, Alarm, Policy, Operation };
constexpr auto last_values(EventKind /*any*/) { return std::array{EventKind::Operation}; }

inline constexpr std::array event_kinds = {EventKind::Promotion, EventKind::InSync, EventKind::Membership,
                                           EventKind::Alarm,     EventKind::Policy, EventKind::Operation};

std::string_view name_of(EventKind kind);  // promotion, in_sync, membership, alarm, policy or operation.

struct Event {
  std::uint64_t id = 0;  // Rises with each event.
  WallTime time;
  EventKind kind = EventKind::Operation;
  std::string action;  // One word for programs: promoted, mirror_dropped, joined, policy_set...
  std::string node;    // The name of the node that it is about. This and the next three may be empty.
  std::string vhost;
  std::string name;         // The queue or the policy.
  std::string author;       // The user who asked for it.
  std::string text;         // A sentence for people.
  std::uint64_t count = 1;  // In a burst, one event stands for this many queues and names the first.
};

// Each kind is bounded by itself, so that a flapping mirror cannot push out who changed a policy.
struct History {
  static constexpr std::size_t events_per_kind = 1000;

  std::array<std::deque<Event>, event_kinds.size()> by_kind;  // Oldest first.

  std::vector<const Event*> newest_first() const;
};

}  // namespace warren::server
