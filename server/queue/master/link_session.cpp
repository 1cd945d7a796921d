#include "server/queue/master/link_session.hpp"

#include <algorithm>

namespace warren::server {
namespace {

std::size_t payload_bytes_of(const event::Answered& answered) {
  std::size_t bytes = answered.delivery ? answered.delivery->payload.size() : 0;
  if (!answered.page) return bytes;
  for (const Delivery& message : answered.page->messages) bytes += message.payload.size();
  return bytes;
}

}  // namespace

void LinkSession::tell(SessionEvent event) {
  if (const auto* answered = std::get_if<event::Answered>(&event)) payload_bytes_ += payload_bytes_of(*answered);
  const auto* answer = std::get_if<event::Published>(&event);
  auto* previous = update_.events.empty() ? nullptr : std::get_if<event::Published>(&update_.events.back());
  if (answer && previous && answer->outcome == previous->outcome) {
    previous->through = std::max(previous->through, answer->through);
  } else {
    update_.events.push_back(std::move(event));
  }
}

void LinkSession::deliver(ConsumerId consumer, std::span<Delivery> deliveries) {
  const auto count = static_cast<std::uint32_t>(deliveries.size());
  auto* run = update_.events.empty() ? nullptr : std::get_if<event::Delivered>(&update_.events.back());
  if (run && run->consumer == consumer) {
    run->count += count;
  } else {
    update_.events.emplace_back(event::Delivered{consumer, count});
  }
  for (const Delivery& delivery : deliveries) payload_bytes_ += delivery.payload.size();
  update_.deliveries.insert(update_.deliveries.end(), std::make_move_iterator(deliveries.begin()),
                            std::make_move_iterator(deliveries.end()));
}

void LinkSession::note_settles(cluster::SettleRound round) {
  settles_received_ = settles_received_.next();
  if (!unmirrored_.empty() && unmirrored_.back().round == round) unmirrored_.pop_back();
  unmirrored_.push_back({round, settles_received_});
}

void LinkSession::flush(LoopTransport& transport, QueueId queue, cluster::SettleRound mirrored) {
  const auto waiting = std::ranges::upper_bound(unmirrored_, mirrored, {}, &UnmirroredSettles::round);
  if (waiting != unmirrored_.begin()) update_.settles_mirrored = std::prev(waiting)->count;
  unmirrored_.erase(unmirrored_.begin(), waiting);

  // News that settles have reached the mirrors only lets the link forget them, so it is rarely worth a message of its
  // own.
  constexpr std::uint64_t worth_reporting = 16;
  if (update_.events.empty() && update_.settles_mirrored.value() < settles_reported_.value() + worth_reporting) return;
  settles_reported_ = update_.settles_mirrored;
  payload_bytes_ = 0;
  transport.send(address_, queue, std::exchange(update_, {origin(), id(), settles_reported_}));
}

}  // namespace warren::server
