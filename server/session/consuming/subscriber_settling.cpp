// How a Subscriber's deliveries end: they are acknowledged, rejected or requeued, or the client holds them too long.
#include <fmt/core.h>

#include <chrono>
#include <utility>

#include "server/session/consuming/subscriber.hpp"

namespace warren::server::session {

Result<> Subscriber::settle(std::uint64_t tag, bool multiple, Disposition disposition) {
  channel_.touch();
  return take_unacked(tag, multiple, [&](const Unacked& delivery) { settle_taken(delivery, disposition); });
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

std::set<QueueId> Subscriber::requeue_all() {
  std::set<QueueId> queues;
  unacked_.take_through(0, [&](const Unacked& delivery) {
    queues.insert(delivery.queue);
    settle_taken(delivery, Disposition::Requeue);
  });
  timeout_.cancel();
  if (channel_.open) channel_.touch();
  return queues;
}

void Subscriber::sync_settles(QueueId queue, OnSuccess<const Result<>&> done) {
  channel_.gateway.sync_settles(channel_.client, queue,
                                channel_.await<void>([done](const Result<>& synced) { return succeed(done, synced); }));
}

Error Subscriber::unknown_tag(std::uint64_t tag) {
  return {ErrorCode::PreconditionFailed, fmt::format("unknown delivery tag {}", tag)};
}

// One timer serves for all deliveries: when it fires, it looks at whichever is the oldest by then.
void Subscriber::watch_timeout() {
  const Duration timeout = channel_.session.settings.consumer_timeout;
  const auto oldest = unacked_.oldest();
  if (timeout_.pending() || timeout == Duration::zero() || !oldest) return;
  timeout_.start_at(*oldest + timeout, [this, timeout] {
    const auto since = unacked_.oldest();
    if (!since || channel_.loop.executor.now() < *since + timeout) return watch_timeout();
    channel_.handler.on_acknowledgement_timeout(
        {ErrorCode::PreconditionFailed,
         fmt::format("delivery acknowledgement on channel {} timed out. Timeout value used: {} ms. This timeout value "
                     "can be configured, see consumers doc guide to learn more",
                     channel_.number, std::chrono::duration_cast<Milliseconds>(timeout).count())});
  });
}

}  // namespace warren::server::session
