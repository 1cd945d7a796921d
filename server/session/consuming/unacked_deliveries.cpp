#include "server/session/consuming/unacked_deliveries.hpp"

#include <algorithm>

namespace warren::server::session {

// Most deliveries go back into the gaps that they left, or onto the front, which costs little however many others are
// held.
void UnackedDeliveries::put_back(std::vector<Unacked> taken) {
  std::ranges::sort(taken, std::greater{}, &Unacked::tag);
  std::vector<Unacked> unplaced;
  for (const Unacked& held : taken) {
    const auto place = std::ranges::lower_bound(entries_, held.tag, {}, &Unacked::tag);
    if (place != entries_.end() && place->tag == held.tag) {
      *place = held;
      --gaps_;
    } else if (place == entries_.begin()) {
      entries_.push_front(held);
    } else {
      unplaced.push_back(held);
    }
  }
  if (unplaced.empty()) return;
  entries_.insert(entries_.end(), unplaced.begin(), unplaced.end());
  std::ranges::sort(entries_, {}, &Unacked::tag);
}

std::deque<Unacked>::iterator UnackedDeliveries::find(std::uint64_t tag) {
  if (!entries_.empty() && entries_.front().tag == tag) return entries_.begin();
  const auto found = std::ranges::lower_bound(entries_, tag, {}, &Unacked::tag);
  return found != entries_.end() && found->tag == tag && found->queue ? found : entries_.end();
}

void UnackedDeliveries::close_gaps() {
  for (; gaps_ > 0 && !entries_.front().queue; --gaps_) entries_.pop_front();

  // Gaps leave only from the front. Without compacting, one delivery that is never settled would make all later gaps
  // stay.
  constexpr std::size_t tolerated_gaps = 64;
  if (gaps_ > size() + tolerated_gaps) compact();
}

void UnackedDeliveries::compact() {
  std::erase_if(entries_, [](const Unacked& held) { return !held.queue; });
  gaps_ = 0;
}

}  // namespace warren::server::session
