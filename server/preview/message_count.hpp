// A number of messages, together with how far it can be trusted. What is not known is never passed off as zero.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace warren::server {

struct MessageCount {
  // From the best to the worst. A sum is as good as its worst part.
  enum class Precision : std::uint8_t {
    Exact,      // At this moment.
    LastKnown,  // The queue's master is not reporting, and this is what it last said.
    AtMost,
    Unknown,  // `number` is then the part that is known, if any.
  };

  std::uint64_t number = 0;
  Precision precision = Precision::Exact;

  static MessageCount unknown() { return {0, Precision::Unknown}; }

  bool known() const { return precision != Precision::Unknown; }
  bool may_be_any() const { return number > 0 || !known(); }

  // The same number, trusted no further than `limit`.
  MessageCount no_better_than(Precision limit) const;
  MessageCount operator+(const MessageCount& other) const;
  bool operator==(const MessageCount&) const = default;

  std::string text() const;  // Such as "up to 1,200 messages".
};

std::string_view name_of(MessageCount::Precision precision);  // exact, last_known, at_most or unknown.

// "1,200 queues"
std::string counted(std::uint64_t number, std::string_view one, std::string_view many);

}  // namespace warren::server
