// The publishes of one channel that queues have yet to answer, and the confirms that their answers come to.
#pragma once

#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include "server/queue/gateway.hpp"

namespace warren::server::session {

struct Confirm {
  std::uint64_t tag = 0;
  bool multiple = false;
  PublishOutcome outcome = PublishOutcome::Committed;
  std::uint64_t count = 0;  // Of the publishes that it confirms.

  bool operator==(const Confirm&) const = default;
};

class ConfirmTracker {
 public:
  static constexpr std::size_t bytes_per_queue = 192;  // What a publish takes in the gateway, beside its payload.

  // The next publish has tag 1.
  void start_confirming();
  bool confirming() const { return first_confirmed_ != 0; }
  std::uint64_t tag_of(std::uint64_t token) const { return token - first_confirmed_ + 1; }

  // Returns the token by which each of the queues answers.
  std::uint64_t add(std::size_t queues, std::size_t payload_bytes);
  void answer(std::uint64_t token, PublishOutcome outcome);

  // Forgets what has been answered, and gives as few confirms for it as will do. They last until the next call.
  // A publish that has overtaken an unanswered one is confirmed only if its token is below `overtaking_below`.
  const std::vector<Confirm>& take_confirms(std::uint64_t overtaking_below = UINT64_MAX);

  // The token of the oldest publish that take_confirms() has had to leave.
  std::uint64_t oldest() const { return first_; }

  // Whether any publish was refused since the last call.
  bool take_refusal() { return std::exchange(any_refused_, false); }

  std::uint64_t unanswered() const { return unanswered_; }

  // Roughly the memory that is held on their account, here and in the gateway.
  std::uint64_t bytes() const { return message_bytes_ + (next_ - first_) * sizeof(Entry); }

 private:
  struct Entry {
    std::uint64_t bytes = 0;
    std::uint32_t awaited = 0;  // Queues.
    PublishOutcome outcome = PublishOutcome::Committed;
    bool to_confirm = false;
  };

  void on_answered(std::uint64_t token, const Entry& entry);

  std::deque<Entry> entries_;
  std::uint64_t first_ = 1;  // The token of the front entry.
  std::uint64_t next_ = 1;
  std::uint64_t first_confirmed_ = 0;
  std::uint64_t unanswered_ = 0;
  std::uint64_t message_bytes_ = 0;
  bool any_refused_ = false;
  std::vector<std::uint64_t> answered_;  // Since the last take_confirms().
  std::vector<Confirm> confirms_;
};

}  // namespace warren::server::session
