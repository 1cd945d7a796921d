// The cluster's history: bounded, durable and the same on every node.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.hpp"
#include "base/time.hpp"
#include "server/catalog/actor.hpp"

namespace warren::server {

// These are stored: add at the end.
enum class EventKind : std::uint8_t { Promotion, InSync, Membership, Alarm, Policy, Operation, Access, Deletion };
constexpr auto last_values(EventKind /*any*/) { return std::array{EventKind::Operation, EventKind::Deletion}; }

inline constexpr std::array event_kinds = {EventKind::Promotion, EventKind::InSync,  EventKind::Membership,
                                           EventKind::Alarm,     EventKind::Policy,  EventKind::Operation,
                                           EventKind::Access,    EventKind::Deletion};

std::string_view name_of(EventKind kind);  // In lower case, such as in_sync.

struct Event {
  std::uint64_t id = 0;  // Rises with each event.
  WallTime time;
  EventKind kind = EventKind::Operation;
  std::string action;  // One word for programs: promoted, mirror_dropped, joined, policy_set...
  std::string node;    // The name of the node that it is about. This and the next three may be empty.
  std::string vhost;
  std::string name;         // The queue, exchange, policy or user.
  std::string author;       // The user who asked for it.
  std::string text;         // A sentence for people.
  std::uint64_t count = 1;  // In a burst, one event stands for this many queues and names the first.

  // The rest is kept from feature level 2.
  ClientInfo client;                      // The author's.
  std::optional<std::uint64_t> messages;  // How many were removed, if that is known.
  std::vector<QueueId> other_queues;      // Those of a burst of which the text is as true as of the first.

  bool is_about_a_queue() const;

  // The same event, told of another queue of its burst.
  Event told_of(const std::string& other_vhost, const std::string& other_name) const;

  // The text, with where its author was.
  std::string log_line() const;
};

// Each kind is bounded by itself, so that a flapping mirror cannot push out who changed a policy.
struct History {
  static constexpr std::size_t events_per_kind = 1000;
  static constexpr std::size_t other_queues_per_kind = 200'000;

  std::array<std::deque<Event>, event_kinds.size()> by_kind;  // Oldest first.

  std::deque<Event>& of(EventKind kind) { return by_kind.at(static_cast<std::size_t>(kind)); }
  const std::deque<Event>& of(EventKind kind) const { return by_kind.at(static_cast<std::size_t>(kind)); }
  std::vector<const Event*> newest_first() const;
};

}  // namespace warren::server
