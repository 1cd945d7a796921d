// The consumers of one channel, and the credit that their prefetch and the client's pace allow each of them.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <cstdint>
#include <map>
#include <set>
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
  bool touched = false;           // Its credit must be looked at in the next grant().
  bool started = false;           // Its client has been told that it runs.
  std::string asked_for;          // The name that it needs the right to read. For a shard that is its exchange's.
};

class ConsumerTable {
 public:
  // `held_max` stands in for the prefetch of a consumer that has none.
  ConsumerTable(Gateway& gateway, std::int64_t held_max) : gateway_(gateway), held_max_(held_max) {}

  using Consumers = std::map<ConsumerId, Consumer>;
  enum class Pace : std::uint8_t { KeepingUp, Behind };

  // Sets the credit in `options`, and starts the consumer as Gateway::consume does.
  ConsumerId start(ClientId client, Consumer consumer, ConsumerOptions options, Pace pace, Completion<> done);
  void erase(ConsumerId id);
  Consumers take_all();

  Consumer* find(ConsumerId id);
  ConsumerId find(std::string_view tag) const;
  const Consumers& all() const { return consumers_; }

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
  using IdSet = boost::unordered_flat_set<ConsumerId>;

  // What a shared prefetch meant for the consumers at the last grant.
  struct Terms {
    bool limited = false;
    bool on_demand = false;
    std::int64_t credit_without_acks = Credit::unlimited;
  };

  IdSet& kind_of(const Consumer& consumer) { return consumer.ack_required ? acknowledging_ : without_acks_; }
  Consumer* touch(ConsumerId id);
  void touch_those_affected_by_sharing();
  void add_credit(Consumer& consumer, std::int64_t messages);
  bool shares() const { return shared_prefetch_ > 0 && acknowledging_.size() > 1; }
  std::int64_t credit_without_acks() const;
  std::int64_t own_room(const Consumer& consumer) const;
  std::int64_t room(const Consumer& consumer) const;
  void top_up(ConsumerId id, Consumer& consumer, Pace pace);
  void serve_waiting();

  Gateway& gateway_;
  const std::int64_t held_max_;
  Consumers consumers_;
  boost::unordered_flat_map<std::string_view, ConsumerId> by_tag_;  // The keys point into `consumers_`.
  IdSet acknowledging_;
  IdSet without_acks_;
  std::set<ConsumerId> waiting_;  // Their queues have messages for them.
  std::vector<ConsumerId> touched_;
  std::int64_t shared_prefetch_ = 0;
  Terms granted_under_;
  std::int64_t held_ = 0;    // By all consumers, cancelled ones too.
  std::int64_t credit_ = 0;  // Of those that acknowledge.
  ConsumerId last_served_;
};

}  // namespace warren::server::session
