// The way of messages from queues to one channel's client: its consumers, its gets, and the deliveries that it has yet
// to settle. To settle a delivery is to acknowledge, reject or requeue it. Requests follow the pattern that channel.hpp
// describes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/session/channel_context.hpp"
#include "server/session/consuming/consumer_table.hpp"
#include "server/session/consuming/unacked_deliveries.hpp"

namespace warren::server::session {

class Publisher;
class QueueOperations;

struct ConsumeRequest {
  std::string queue;
  std::string tag;  // If empty, one is made up.
  bool ack_required = true;
  bool exclusive = false;
  FieldTable arguments;
};

struct GetResult {
  const Queue& queue;
  Fetched& fetched;
  std::uint64_t tag = 0;  // Zero if the queue was empty.
};

class Subscriber {
 public:
  Subscriber(ChannelContext& channel, QueueOperations& queues, const Publisher& publisher);

  // The first holds for each consumer that starts later, the second for all of them together. Zero is no limit.
  void set_prefetch(std::uint16_t count) { prefetch_ = count; }
  void set_shared_prefetch(std::uint16_t count);
  void apply_prefetch_to_running_consumers();

  // `done` is given the consumer's tag, before its first delivery.
  Result<> consume(ConsumeRequest request, OnSuccess<const std::string&> done);

  // `done` follows the consumer's last delivery. A tag that is unknown is no error.
  Result<> cancel(std::string_view tag, Task done);

  // Ends the consumers whose queues the user may no longer read. What they were already delivered can still be settled.
  void cancel_forbidden();

  Result<> get(std::string_view queue, bool ack_required, OnSuccess<const GetResult&> done);

  // Requeues every delivery that the client holds, at once even in a transaction.
  void requeue_all() { settle_in_slices({last_tag_, Disposition::Requeue}); }

  // Calls `done` when the earlier settles on that queue are safe on its replicas, or have failed to become so.
  void sync_settles(QueueId queue, OnSuccess<const Result<>&> done);

  // Gives the queues the credit that settles have freed. Channel::end_batch does that too.
  void grant_credit();

  // Whether one settle of very many deliveries is still being carried out, and how to do the rest in one piece.
  bool is_settling() const { return unfinished_.through > 0; }
  void finish_settling() {
    if (is_settling()) continue_settling(SIZE_MAX);
  }

  std::size_t consumer_count() const { return consumers_.all().size(); }

 private:
  friend class Channel;
  friend class Transaction;

  Result<> settle(std::uint64_t tag, bool multiple, Disposition disposition);

  // A transaction takes deliveries out, and later either settles them or puts them back.
  Result<> take_unacked(std::uint64_t tag, bool multiple, auto&& visit) {
    if (multiple) finish_settling();
    if (multiple ? unacked_.take_through(tag, visit) : tag > unfinished_.through && unacked_.take(tag, visit))
      return {};
    return unknown_tag(tag);
  }
  void settle_taken(const Unacked& delivery, Disposition disposition);
  void put_back(std::vector<Unacked> deliveries);

  // Cancels the consumers and requeues the deliveries. `done` may be empty.
  void depart(Completion<> done);
  void describe_in(ChannelReport& report) const;

  DeliveryOutcome on_deliveries(QueueId queue, ConsumerId id, std::span<Delivery> deliveries);
  void on_cancelled(ConsumerId id);
  void on_waiting(ConsumerId id);
  void on_credit_returned(ConsumerId id, std::int64_t messages);
  void on_direct_reply(const Bytes& payload);

  static Error unknown_tag(std::uint64_t tag);
  Result<> start(const QueuePtr& queue, Consumer consumer, const OnSuccess<const std::string&>& done);
  Result<> consume_replies(const ConsumeRequest& request);
  Result<> after_own_publishes(QueueId queue, const std::function<Result<>()>& then);
  std::uint64_t record_get(QueueId queue, const Fetched& fetched, bool ack_required);
  bool may_leave_in_slices() const;
  Result<> check_may_read(const Consumer& consumer) const;
  void forget(ConsumerId id);
  void count_out(const Consumer& consumer);
  void watch_timeout();
  void check_timeouts(std::uint64_t after);
  void settle_in_slices(BulkSettle bulk);
  void settle_next_slice();
  void continue_settling(std::size_t most);
  Duration timeout_of(const Unacked& delivery);
  ConsumerTable::Pace pace();

  ChannelContext& channel_;
  QueueOperations& queues_;
  const Publisher& publisher_;
  ConsumerTable consumers_;
  std::uint16_t prefetch_ = 0;
  UnackedDeliveries unacked_;
  BulkSettle unfinished_;
  Timer next_slice_;
  std::uint64_t last_tag_ = 0;
  std::uint64_t held_from_gets_ = 0;
  Timer timeout_;  // Runs while any delivery is held.
};

}  // namespace warren::server::session
