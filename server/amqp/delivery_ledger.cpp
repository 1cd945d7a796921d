#include "server/amqp/delivery_ledger.hpp"

#include <algorithm>

namespace warren::server::amqp {

// Most go into their gaps or onto the front, which costs little however many others are held.
void DeliveryLedger::put_back(std::vector<Held> taken) {
  std::ranges::sort(taken, std::greater{}, &Held::tag);
  std::vector<Held> homeless;
  for (const Held& held : taken) {
    const auto place = std::ranges::lower_bound(entries_, held.tag, {}, &Held::tag);
    if (place != entries_.end() && place->tag == held.tag) {
      *place = held;
      --gaps_;
    } else if (place == entries_.begin()) {
      entries_.push_front(held);
    } else {
      homeless.push_back(held);
    }
  }
  if (homeless.empty()) return;
  entries_.insert(entries_.end(), homeless.begin(), homeless.end());
  std::ranges::sort(entries_, {}, &Held::tag);
}

std::optional<TimePoint> DeliveryLedger::oldest() const {
  if (entries_.empty()) return std::nullopt;
  return entries_.front().since;
}

std::deque<Held>::iterator DeliveryLedger::find(std::uint64_t tag) {
  if (!entries_.empty() && entries_.front().tag == tag) return entries_.begin();
  const auto found = std::ranges::lower_bound(entries_, tag, {}, &Held::tag);
  return found != entries_.end() && found->tag == tag && found->queue ? found : entries_.end();
}

void DeliveryLedger::close_gaps() {
  for (; gaps_ > 0 && !entries_.front().queue; --gaps_) entries_.pop_front();

  // Otherwise one delivery that is never settled would keep every later one's place.
  constexpr std::size_t tolerated_gaps = 64;
  if (gaps_ > size() + tolerated_gaps) compact();
}

void DeliveryLedger::compact() {
  std::erase_if(entries_, [](const Held& held) { return !held.queue; });
  gaps_ = 0;
}

}  // namespace warren::server::amqp
