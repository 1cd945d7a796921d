// How a Subscriber's deliveries end: they are acknowledged, rejected or requeued, or the client holds them too long.
#include <fmt/core.h>

#include <chrono>
#include <optional>
#include <set>
#include <utility>

#include "server/catalog/metadata.hpp"
#include "server/catalog/policies/queue_settings.hpp"
#include "server/session/consuming/subscriber.hpp"

namespace warren::server::session {

Result<> Subscriber::settle(std::uint64_t tag, bool multiple, Disposition disposition) {
  if (!multiple) {
    channel_.touch();
    return take_unacked(tag, false, [&](const Unacked& delivery) { settle_taken(delivery, disposition); });
  }
  if (tag != 0 && (tag <= unfinished_.through || !unacked_.contains(tag))) return unknown_tag(tag);
  settle_in_slices({tag == 0 ? last_tag_ : tag, disposition});
  return {};
}

void Subscriber::settle_in_slices(BulkSettle bulk) {
  if (bulk.disposition != unfinished_.disposition) finish_settling();
  unfinished_ = bulk;
  settle_next_slice();
}

void Subscriber::settle_next_slice() {
  continue_settling(channel_.loop.deliveries_per_slice);
  if (is_settling()) next_slice_.start(pause_between_settles, [this] { settle_next_slice(); });
}

void Subscriber::continue_settling(std::size_t most) {
  channel_.touch();
  const auto settle_one = [this](const Unacked& delivery) { settle_taken(delivery, unfinished_.disposition); };
  while (most > 0 && unacked_.take_oldest(unfinished_.through, settle_one)) --most;
  if (most > 0) unfinished_ = {};
}

void Subscriber::settle_taken(const Unacked& delivery, Disposition disposition) {
  channel_.gateway.settle(delivery.queue, delivery.message, disposition);
  if (disposition == Disposition::Acknowledge) ++channel_.counters.acknowledged;
  if (delivery.consumer) {
    consumers_.on_settled(delivery.consumer);
  } else {
    --held_from_gets_;
  }
}

void Subscriber::put_back(std::vector<Unacked> deliveries) {
  unacked_.put_back(std::move(deliveries));
  watch_timeout();
}

void Subscriber::sync_settles(QueueId queue, OnSuccess<const Result<>&> done) {
  finish_settling();
  channel_.gateway.sync_settles(channel_.client, queue,
                                channel_.await<void>([done](const Result<>& synced) { return succeed(done, synced); }));
}

Error Subscriber::unknown_tag(std::uint64_t tag) {
  return {ErrorCode::PreconditionFailed, fmt::format("unknown delivery tag {}", tag)};
}

// Looking at intervals keeps timers off the path of a message, and lets a policy apply to what is already held.
void Subscriber::watch_timeout() {
  constexpr Duration check_interval = 1s;
  if (!timeout_.pending() && unacked_.size() > 0) timeout_.start(check_interval, [this] { check_timeouts(0); });
}

// Looks at a slice of the deliveries whose tags are above `after`.
void Subscriber::check_timeouts(std::uint64_t after) {
  const TimePoint now = channel_.loop.executor.now();
  std::optional<Duration> exceeded;
  std::set<std::pair<QueueId, ConsumerId>> checked;  // Only the oldest delivery of each matters.
  std::pair<QueueId, ConsumerId> previous;
  std::size_t left = channel_.loop.deliveries_per_slice;
  const auto check = [&](const Unacked& delivery) {
    after = delivery.tag;
    --left;
    const std::pair holder(delivery.queue, delivery.consumer);
    if (exceeded || std::exchange(previous, holder) == holder || !checked.insert(holder).second) return;
    const Duration timeout = timeout_of(delivery);
    if (timeout != Duration::zero() && now - delivery.since >= timeout) exceeded = timeout;
  };
  unacked_.for_each(check, std::max(after, unfinished_.through), left);
  if (!exceeded) return left > 0 ? watch_timeout() : timeout_.start(1ms, [this, after] { check_timeouts(after); });
  channel_.handler.on_acknowledgement_timeout(
      {ErrorCode::PreconditionFailed,
       fmt::format("delivery acknowledgement on channel {} timed out. Timeout value used: {} ms. This timeout value "
                   "can be configured, see consumers doc guide to learn more",
                   channel_.number, std::chrono::duration_cast<Milliseconds>(*exceeded).count())});
}

// The consumer's own, or else its queue's, or else the node's. Zero is no limit.
Duration Subscriber::timeout_of(const Unacked& delivery) {
  if (const Consumer* consumer = consumers_.find(delivery.consumer)) {
    if (const auto own = consumer_timeout_in(find_field(consumer->arguments, "x-consumer-timeout"))) return *own;
  }
  const QueuePtr queue = channel_.loop.metadata.read()->queue(delivery.queue);
  if (queue && queue->settings->consumer_timeout) return *queue->settings->consumer_timeout;
  return channel_.session.settings.consumer_timeout;
}

}  // namespace warren::server::session
