#include "server/session/consuming/departures.hpp"

#include <utility>

namespace warren::server::session {
namespace {

constexpr std::size_t request_cost = 16;  // In deliveries, which are settled in ranges.

}  // namespace

Departures::Work::Work(Departure begun)
    : departure(std::move(begun)), countdown(std::make_shared<Countdown>(Countdown{departure.done})) {}

Departures::Departures(Executor& executor, Gateway& gateway, std::size_t deliveries_per_slice)
    : gateway_(gateway),
      slice_(deliveries_per_slice),
      next_slice_(executor),
      end_batch_(executor, [this] { spent_ = 0; }) {}

void Departures::add(Departure departure) {
  if (std::exchange(session_, departure.session) != departure.session) spent_ = 0;
  const std::size_t cost = request_cost * departure.consumers.size() + departure.held.size();
  if (spent_ + cost <= slice_) {
    spent_ += cost;
    end_batch_.request();
    return add_at_once(std::move(departure));
  }

  const std::uint64_t number = finished_ + waiting_.size();
  for (const auto& [id, consumer] : departure.consumers) last_from_[consumer.queue] = number;
  departure.held.for_each([&, previous = QueueId()](const Unacked& delivery) mutable {
    if (std::exchange(previous, delivery.queue) != delivery.queue) last_from_[delivery.queue] = number;
  });
  waiting_.emplace_back(std::move(departure));
  continue_soon();
}

void Departures::add_at_once(Departure departure) {
  Work work(std::move(departure));
  tell_queues_the_rest(work);
  work.countdown->count();
}

bool Departures::concern(QueueId queue) const {
  const auto last = last_from_.find(queue);
  return last != last_from_.end() && last->second >= finished_;
}

void Departures::after_those_from(QueueId queue, Completion<> done) {
  waiting_.at(last_from_.at(queue) - finished_).followers.push_back(std::move(done));
}

void Departures::finish_all() {
  while (!waiting_.empty()) {
    tell_queues_the_rest(waiting_.front());
    finish_first();
  }
}

void Departures::tell_queues_the_rest(Work& work) {
  while (cancel_next(work) || settle_next(work) || sync_next(work)) continue;
}

void Departures::do_slice() {
  for (std::size_t cost = 0; cost < slice_ && !waiting_.empty();) {
    if (!take_step(waiting_.front(), cost)) finish_first();
  }
  continue_soon();
}

void Departures::finish_first() {
  const Work work = std::move(waiting_.front());
  waiting_.pop_front();
  ++finished_;
  if (waiting_.empty()) last_from_ = decltype(last_from_)();
  work.countdown->count();
  for (const Completion<>& follower : work.followers) follower({});
}

void Departures::continue_soon() {
  if (!waiting_.empty() && !next_slice_.pending()) next_slice_.start(pause_between_settles, [this] { do_slice(); });
}

// Like those that follow, it returns false if there was nothing left to do.
bool Departures::take_step(Work& work, std::size_t& cost) {
  const bool muted = work.departure.held.size() > 0 && mute_next(work);
  if (!muted && settle_next(work)) {
    ++cost;
    return true;
  }
  cost += request_cost;
  return muted || cancel_next(work) || sync_next(work);
}

bool Departures::mute_next(Work& work) {
  const auto next = work.departure.consumers.upper_bound(work.muted_through);
  if (next == work.departure.consumers.end()) return false;
  work.muted_through = next->first;
  gateway_.grant(next->first, {.bytes = -next->second.window_bytes});
  return true;
}

bool Departures::cancel_next(Work& work) {
  ConsumerTable::Consumers& consumers = work.departure.consumers;
  if (consumers.empty()) return false;
  gateway_.cancel(consumers.extract(consumers.begin()).key(), counted(work));
  return true;
}

bool Departures::settle_next(Work& work) {
  const BulkSettle& unfinished = work.departure.unfinished;
  return work.departure.held.take_oldest(UINT64_MAX, [&](const Unacked& delivery) {
    gateway_.settle(delivery.queue, delivery.message,
                    delivery.tag <= unfinished.through ? unfinished.disposition : Disposition::Requeue);
    if (work.departure.done) work.settled_queues.insert(delivery.queue);
  });
}

bool Departures::sync_next(Work& work) {
  std::set<QueueId>& queues = work.settled_queues;
  if (queues.empty()) return false;
  gateway_.sync_settles(work.departure.client, queues.extract(queues.begin()).value(), counted(work));
  return true;
}

Completion<> Departures::counted(const Work& work) {
  ++work.countdown->left;
  return [countdown = work.countdown](const Result<>&) { countdown->count(); };
}

}  // namespace warren::server::session
