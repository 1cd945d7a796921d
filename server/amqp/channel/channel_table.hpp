// The channels of one connection, with the frames that wait for each.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "base/buffer.hpp"
#include "server/amqp/channel/channel.hpp"

namespace warren::server::amqp {

class ChannelTable {
 public:
  explicit ChannelTable(ConnectionContext& connection) : connection_(connection) {}

  void set_channel_max(std::uint16_t count) { channel_max_ = count; }

  // Hands the frame to its channel, or keeps it until that channel is ready.
  void on_frame(const Frame& frame);

  // As Channel::take_run, if that channel has handled the frames of `first`.
  void take_run(std::uint16_t number, std::string_view first, std::string_view& input);

  void wake(std::uint16_t number) { woken_.push_back(number); }
  void wake_all();
  void close_large_transactions();
  void send_all_answers();

  // Lets the woken channels catch up on their frames, for as long as `may_proceed`, and end their batch.
  void end_batch(const std::function<bool()>& may_proceed);

  // Closes each channel once it has handled its frames.
  void wind_down();
  void release();

  bool empty() const { return slots_.empty(); }
  std::size_t backlog_bytes() const { return backlog_bytes_; }

  void for_each(auto&& visit) const {
    for (const auto& [number, slot] : slots_) {
      if (slot.channel) visit(*slot.channel);
    }
  }

 private:
  // A slot outlives its closed channel while frames wait in it, since one of them may open that channel number again.
  struct Slot {
    std::unique_ptr<Channel> channel;
    Buffer backlog;

    bool waiting() const { return channel && channel->waiting(); }
    bool holds_back(const Frame& frame) const { return channel && channel->holds_back(frame); }
    bool vacant() const { return !channel || channel->closed(); }
  };

  void hand_over(Slot& slot, const Frame& frame);
  void open(Slot& slot, const Frame& frame);
  void catch_up(Slot& slot, const std::function<bool()>& may_proceed);

  ConnectionContext& connection_;
  std::map<std::uint16_t, Slot> slots_;
  std::vector<std::uint16_t> woken_;
  std::size_t backlog_bytes_ = 0;
  std::uint16_t channel_max_ = 0;
  bool winding_down_ = false;
  bool released_ = false;
};

}  // namespace warren::server::amqp
