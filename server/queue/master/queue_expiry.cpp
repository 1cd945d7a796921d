#include "server/queue/master/queue_expiry.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace warren::server {

QueueExpiry::QueueExpiry(LoopContext& context, Task wake)
    : context_(context), wake_(std::move(wake)), timer_(context.executor) {}

bool QueueExpiry::has_expired(Milliseconds expires) {
  const Duration period = std::min<Milliseconds>(expires, std::chrono::years(100));  // Longer would overflow.
  const TimePoint now = context_.executor.now();
  if (!unused_since_) unused_since_ = now;

  Duration left = *unused_since_ + period - now;
  if (left <= 0s) {
    const Duration stable_for = context_.outages.stable_for();
    left = stable_for == 0s ? 1s : std::min(period, OutageWatch::client_timeout) - stable_for;
  }
  if (left <= 0s) return true;
  if (!timer_.pending()) timer_.start(left, wake_);
  return false;
}

}  // namespace warren::server
