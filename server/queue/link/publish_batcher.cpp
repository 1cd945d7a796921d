#include "server/queue/link/publish_batcher.hpp"

namespace warren::server {
namespace {

constexpr Duration longest_batch_delay = 1ms;

// If no further publish came during a delay, the client may be one that sends a few and then waits for all their
// confirms. Delays would only slow it down, so some are skipped.
constexpr int waits_skipped_after_a_useless_one = 16;

}  // namespace

bool PublishBatcher::should_wait(const UnansweredPublishes& publishes) {
  if (!publishes.unsent_are_few_and_small()) return false;
  if (overdue_) {
    if (publishes.unsent() == 1) waits_to_skip_ = waits_skipped_after_a_useless_one;
    return false;
  }
  if (timer_.pending()) return publishes.unsent_are_pipelined() || publishes.unsent() == 1;
  if (!publishes.unsent_are_pipelined()) return false;
  if (waits_to_skip_ > 0) {
    --waits_to_skip_;
    return false;
  }
  timer_.start(longest_batch_delay, [this] {
    overdue_ = true;
    flush_.request();
  });
  return true;
}

void PublishBatcher::on_sent() {
  timer_.cancel();
  overdue_ = false;
}

}  // namespace warren::server
