#include "server/session/publishing/confirm_tracker.hpp"

#include "base/check.hpp"

namespace warren::server::session {

void ConfirmTracker::start_confirming() {
  if (!confirming()) first_confirmed_ = next_;
}

std::uint64_t ConfirmTracker::add(std::size_t queues, std::size_t payload_bytes) {
  const std::uint64_t token = next_++;
  const Entry& entry = entries_.emplace_back(Entry{.bytes = payload_bytes + queues * bytes_per_queue,
                                                   .awaited = static_cast<std::uint32_t>(queues),
                                                   .to_confirm = confirming()});
  message_bytes_ += entry.bytes;
  ++unanswered_;
  if (queues == 0) on_answered(token, entry);
  return token;
}

void ConfirmTracker::answer(std::uint64_t token, PublishOutcome outcome) {
  WARREN_CHECK(token >= first_ && token < next_, "only a publish that is outstanding is answered");
  Entry& entry = entries_[token - first_];
  WARREN_CHECK(entry.awaited > 0, "a queue answers a publish once");
  if (outcome == PublishOutcome::Refused) {
    entry.outcome = outcome;
    any_refused_ = true;
  }
  if (--entry.awaited == 0) on_answered(token, entry);
}

void ConfirmTracker::on_answered(std::uint64_t token, const Entry& entry) {
  message_bytes_ -= entry.bytes;
  --unanswered_;
  if (entry.to_confirm) answered_.push_back(token);
}

const std::vector<Confirm>& ConfirmTracker::take_confirms(std::uint64_t overtaking_below) {
  confirms_.clear();
  for (; !entries_.empty() && entries_.front().awaited == 0; entries_.pop_front(), ++first_) {
    const Entry& entry = entries_.front();
    if (!entry.to_confirm) continue;
    if (!confirms_.empty() && confirms_.back().outcome == entry.outcome) {
      confirms_.back() = {tag_of(first_), true, entry.outcome, confirms_.back().count + 1};
    } else {
      confirms_.push_back({tag_of(first_), false, entry.outcome, 1});
    }
  }

  if (overtaking_below <= first_) return confirms_;

  // These have overtaken a publish to a slower queue, which must not hold them up.
  std::erase_if(answered_, [&](std::uint64_t token) {
    if (token < first_) return true;
    if (token >= overtaking_below) return false;
    Entry& entry = entries_[token - first_];
    entry.to_confirm = false;
    confirms_.push_back({tag_of(token), false, entry.outcome, 1});
    return true;
  });
  return confirms_;
}

}  // namespace warren::server::session
