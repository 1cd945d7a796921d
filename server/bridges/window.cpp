#include "server/bridges/window.hpp"

#include <algorithm>
#include <utility>

namespace warren::server::bridges {

void Window::add(std::uint64_t source_tag, std::optional<Bytes> payload) {
  const State state = payload ? State::Unsent : State::Skipped;
  held_.push_back({source_tag, std::move(payload).value_or(Bytes()), state});
  bytes_ += held_.back().payload.size();
}

std::optional<Bytes> Window::take_next() {
  for (next_position_ = std::max(next_position_, front_position_); next_position_ - front_position_ < held_.size();
       ++next_position_) {
    Held& message = held_[next_position_ - front_position_];
    if (message.state != State::Unsent) continue;
    message.state = State::Sent;
    published_.push_back(next_position_);
    ++unconfirmed_;
    return message.payload;
  }
  return std::nullopt;
}

// The tags come from another broker, so they may be anything.
void Window::confirm(std::uint64_t tag, bool multiple, bool accepted) {
  const std::uint64_t end_tag = front_tag_ + published_.size();
  if (multiple && tag == 0) tag = end_tag - 1;
  if (tag < front_tag_ || tag >= end_tag) return;

  for (std::uint64_t each = multiple ? front_tag_ : tag; each <= tag; ++each) {
    const std::uint64_t position = std::exchange(published_[each - front_tag_], 0);
    if (position != 0) --unconfirmed_;
    if (position < front_position_) continue;
    held_[position - front_position_].state = accepted ? State::Arrived : State::Unsent;
    if (!accepted) next_position_ = std::min(next_position_, position);
  }
  for (; !published_.empty() && published_.front() == 0; ++front_tag_) published_.pop_front();
}

Window::Settled Window::take_settled() {
  Settled settled;
  for (; !held_.empty() && held_.front().state >= State::Arrived; ++front_position_) {
    settled.through_tag = held_.front().source_tag;
    if (held_.front().state == State::Arrived) ++settled.forwarded;
    bytes_ -= held_.front().payload.size();
    held_.pop_front();
  }
  return settled;
}

void Window::on_destination_lost() {
  confirm(0, true, false);
  front_tag_ = 1;
}

void Window::on_source_lost() {
  front_position_ += held_.size();
  held_.clear();
  bytes_ = 0;
}

}  // namespace warren::server::bridges
