// What became of every message of a queue since its master took over. At any moment
//
//   inherited + received = ready + unacknowledged + arriving + leaving + the sum of the exits
//
// where ready and unacknowledged are those of the QueueReport. Nothing of it is replicated, so each new master begins a
// new account, with the messages that it finds.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/time.hpp"

namespace warren::server {

enum class ExitCause : std::uint8_t {
  Acknowledged,
  Moved,
  Purged,
  Duplicate,
  Due,  // Only a delayed exchange's own queue has this one.
  Expired,
  OverLimit,  // Pushed out of a full queue by a newer message.
  Rejected,
  DeliveryLimit,
  Refused,  // Turned away by a full queue.
};
constexpr auto last_values(ExitCause /*any*/) { return std::array{ExitCause::Refused}; }

// One way to leave a queue.
struct QueueExit {
  ExitCause cause = ExitCause::Acknowledged;
  bool forwarded = false;  // Through an exchange, from which at least one queue took it: a dead letter that arrived.

  bool operator==(const QueueExit&) const = default;
  void fields(auto& visit) { visit(cause, forwarded); }
};

struct ExitCount {
  QueueExit exit;
  std::uint64_t messages = 0;

  void fields(auto& visit) { visit(exit, messages); }
};

struct QueueAccount {
  WallTime began;
  std::uint64_t inherited = 0;
  std::uint64_t received = 0;    // Includes duplicates and refused publishes, which leave as soon as they come.
  std::uint64_t arriving = 0;    // Stored here, and not yet on every in-sync replica.
  std::uint64_t leaving = 0;     // Dead letters that wait for their targets to take them.
  std::uint64_t retrying = 0;    // Those of the ready messages that wait out a retry delay.
  std::vector<ExitCount> exits;  // Only those that have been used, so that an idle queue pays for none.

  std::uint64_t left_by(QueueExit exit) const;
  std::uint64_t left_by(ExitCause cause) const;
  std::uint64_t dead_lettered() const;

  void fields(auto& visit) { visit(began, inherited, received, arriving, leaving, retrying, exits); }
};

}  // namespace warren::server
