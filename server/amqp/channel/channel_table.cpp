#include "server/amqp/channel/channel_table.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace warren::server::amqp {

void ChannelTable::on_frame(const Frame& frame) {
  Slot& slot = slots_[frame.channel];
  if (slot.backlog.empty() && !slot.holds_back(frame)) return hand_over(slot, frame);
  put_frame(slot.backlog, frame);
  backlog_bytes_ += frame.size();
}

void ChannelTable::take_run(std::uint16_t number, std::string_view first, std::string_view& input) {
  const auto found = slots_.find(number);
  if (found == slots_.end() || found->second.vacant() || !found->second.backlog.empty()) return;
  found->second.channel->take_run(first, input);
}

void ChannelTable::hand_over(Slot& slot, const Frame& frame) {
  if (slot.vacant()) return open(slot, frame);
  slot.channel->on_frame(frame);
}

void ChannelTable::open(Slot& slot, const Frame& frame) {
  connection_.wake(frame.channel);
  if (frame.type != FrameType::Method) {
    return connection_.abort({ReplyCode::UnexpectedFrame, "expected method frame, got non method frame instead"});
  }
  const MethodId method = method_of(frame.payload);
  if (method == ChannelCloseOk::id) return;  // Both ends closed the channel at once.
  if (method != ChannelOpen::id) return connection_.abort({ReplyCode::ChannelError, "expected 'channel.open'", method});

  const auto is_open = [](const auto& entry) { return !entry.second.vacant(); };
  if (channel_max_ != 0 && slots_.size() > channel_max_ && std::ranges::count_if(slots_, is_open) >= channel_max_) {
    const std::string detail =
        fmt::format("number of channels opened ({0}) has reached the negotiated channel_max ({0})", channel_max_);
    return connection_.abort({ReplyCode::NotAllowed, detail, method});
  }
  slot.channel = std::make_unique<Channel>(connection_, frame.channel);
}

void ChannelTable::catch_up(Slot& slot, const std::function<bool()>& may_proceed) {
  while (!slot.backlog.empty() && !slot.waiting() && !released_ && may_proceed()) {
    Frame frame;
    parse_frame(slot.backlog.view(), slot.backlog.size(), frame);
    if (slot.holds_back(frame)) break;
    hand_over(slot, frame);
    slot.backlog.consume(frame.size());
    backlog_bytes_ -= frame.size();
  }
  if (slot.backlog.empty()) slot.backlog = {};
}

void ChannelTable::end_batch(const std::function<bool()>& may_proceed) {
  while (!woken_.empty()) {
    for (const std::uint16_t number : std::exchange(woken_, {})) {
      const auto found = slots_.find(number);
      if (found == slots_.end()) continue;
      Slot& slot = found->second;
      catch_up(slot, may_proceed);
      if (winding_down_ && slot.channel && slot.backlog.empty() && !slot.waiting()) slot.channel->wind_down();
      if (slot.channel) slot.channel->end_batch();
      if (slot.vacant() && slot.backlog.empty()) slots_.erase(found);
    }
  }
}

void ChannelTable::wake_all() {
  for (const auto& [number, slot] : slots_) connection_.wake(number);
}

void ChannelTable::close_large_transactions() {
  for (const auto& [number, slot] : slots_) {
    if (slot.channel) slot.channel->close_if_transaction_is_large();
  }
}

void ChannelTable::send_all_answers() {
  for (const auto& [number, slot] : slots_) {
    if (slot.channel) slot.channel->send_all_answers();
  }
}

void ChannelTable::wind_down() {
  winding_down_ = true;
  wake_all();
}

void ChannelTable::release() {
  released_ = true;
  for (const auto& [number, slot] : slots_) {
    if (slot.channel) slot.channel->release();
  }
}

}  // namespace warren::server::amqp
