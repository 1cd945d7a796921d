// The consumers of one channel, and the credit that their prefetch and the client's pace allow each of them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "server/queue/gateway.hpp"
#include "server/session/reports.hpp"

namespace warren::server::session {

struct Consumer : ConsumerReport {
  ConsumerId id;
  std::int64_t held = 0;          // Deliveries not yet settled.
  std::int64_t credit = 0;        // Messages that were granted, and have been neither delivered nor returned.
  std::int64_t window_bytes = 0;  // How far deliveries may run ahead of what the client has read.
  std::int64_t spent_bytes = 0;   // Of the window.
  bool on_demand = false;         // It shares a prefetch, and so gets credit only when its queue has messages.
  bool waiting = false;           // Its queue has messages for it.
  bool touched = false;           // Its credit must be looked at in the next grant().
  bool started = false;           // Its client has been told that it runs.
  std::string asked_for;          // The name that it needs the right to read. For a shard that is its exchange's.
};

class ConsumerTable {
 public:
  // `held_max` stands in for the prefetch of a consumer that has none.
  ConsumerTable(Gateway& gateway, std::int64_t held_max) : gateway_(gateway), held_max_(held_max) {}

  enum class Pace : std::uint8_t { KeepingUp, Behind };

  // Sets the credit in `options`, and starts the consumer as Gateway::consume does.
  ConsumerId start(ClientId client, Consumer consumer, ConsumerOptions options, Pace pace, Completion<> done);
  void erase(ConsumerId id);
  void clear();

  Consumer* find(ConsumerId id);
  ConsumerId find(std::string_view tag) const;
  const std::map<ConsumerId, Consumer>& all() const { return consumers_; }

  void set_shared_prefetch(std::uint16_t count) { shared_prefetch_ = count; }
  std::uint16_t shared_prefetch() const { return static_cast<std::uint16_t>(shared_prefetch_); }
  void resize_prefetch(std::uint16_t count);

  void on_delivered(ConsumerId id, Credit cost);
  void on_settled(ConsumerId id);
  void on_waiting(ConsumerId id);
  void on_credit_returned(ConsumerId id, std::int64_t messages);

  // Once for each batch. A client that is behind in reading gets no bytes.
  void grant(Pace pace);

 private:
  Consumer* touch(ConsumerId id);
  bool shares() const { return shared_prefetch_ > 0 && acknowledging_ > 1; }
  std::int64_t credit_without_acks() const;
  std::int64_t own_room(const Consumer& consumer) const;
  std::int64_t room(const Consumer& consumer) const;
  void top_up(ConsumerId id, Consumer& consumer, Pace pace);
  void serve_waiting();

  Gateway& gateway_;
  const std::int64_t held_max_;
  std::map<ConsumerId, Consumer> consumers_;
  std::map<std::string, ConsumerId, std::less<>> by_tag_;
  std::vector<ConsumerId> touched_;
  std::int64_t shared_prefetch_ = 0;
  std::int64_t granted_under_ = 0;  // The shared prefetch at the last grant.
  std::int64_t held_ = 0;           // By all consumers, cancelled ones too.
  std::int64_t acknowledging_ = 0;
  ConsumerId last_served_;
};

}  // namespace warren::server::session
