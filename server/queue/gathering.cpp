#include "server/queue/gathering.hpp"

namespace warren::server {
namespace {

constexpr Duration gathering_max = 1ms;

// After a wait in vain. The client may be one that sends a few and then waits for them all.
constexpr int chances_skipped_after_failure = 16;

}  // namespace

bool Gathering::holds_back(const UnansweredPublishes& publishes) {
  if (!publishes.unsent_is_trickle()) return false;
  if (overdue_) {
    if (publishes.unsent() == 1) chances_to_skip_ = chances_skipped_after_failure;
    return false;
  }
  if (timer_.pending()) return publishes.unsent_overlaps() || publishes.unsent() == 1;
  if (!publishes.unsent_overlaps()) return false;
  if (chances_to_skip_ > 0) {
    --chances_to_skip_;
    return false;
  }
  timer_.start(gathering_max, [this] {
    overdue_ = true;
    flush_.request();
  });
  return true;
}

void Gathering::on_sent() {
  timer_.cancel();
  overdue_ = false;
}

}  // namespace warren::server
