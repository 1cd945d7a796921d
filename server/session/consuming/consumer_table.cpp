#include "server/session/consuming/consumer_table.hpp"

#include <algorithm>
#include <utility>

namespace warren::server::session {

ConsumerId ConsumerTable::start(ClientId client, Consumer consumer, ConsumerOptions options, Pace pace,
                                Completion<> done) {
  if (consumer.ack_required) ++acknowledging_;
  consumer.on_demand = consumer.ack_required && shares();
  consumer.credit = !consumer.ack_required ? credit_without_acks() : consumer.on_demand ? 0 : room(consumer);
  if (pace == Pace::Behind) consumer.spent_bytes = consumer.window_bytes;
  options.credit = {consumer.credit, consumer.window_bytes - consumer.spent_bytes};
  options.on_demand = consumer.on_demand;

  const ConsumerId id = gateway_.consume(client, consumer.queue, options, std::move(done));
  consumer.id = id;
  by_tag_.emplace(consumer.tag, id);
  consumers_.emplace(id, std::move(consumer));
  touch(id);
  return id;
}

void ConsumerTable::erase(ConsumerId id) {
  const Consumer* consumer = find(id);
  if (!consumer) return;
  if (consumer->ack_required) --acknowledging_;
  by_tag_.erase(consumer->tag);
  consumers_.erase(id);
}

void ConsumerTable::clear() {
  acknowledging_ = 0;
  by_tag_.clear();
  consumers_.clear();
}

Consumer* ConsumerTable::find(ConsumerId id) {
  const auto found = consumers_.find(id);
  return found == consumers_.end() ? nullptr : &found->second;
}

ConsumerId ConsumerTable::find(std::string_view tag) const {
  const auto found = by_tag_.find(tag);
  return found == by_tag_.end() ? ConsumerId() : found->second;
}

void ConsumerTable::resize_prefetch(std::uint16_t count) {
  for (auto& [id, consumer] : consumers_) {
    consumer.prefetch = count;
    touch(id);
  }
}

void ConsumerTable::on_delivered(ConsumerId id, Credit cost) {
  Consumer* consumer = touch(id);
  if (!consumer) return;
  consumer->spent_bytes += cost.bytes;
  if (!consumer->ack_required) return;
  consumer->credit -= cost.messages;
  consumer->held += cost.messages;
  held_ += cost.messages;
}

void ConsumerTable::on_settled(ConsumerId id) {
  --held_;
  if (Consumer* consumer = touch(id)) --consumer->held;
}

void ConsumerTable::on_waiting(ConsumerId id) {
  if (Consumer* consumer = find(id)) consumer->waiting = true;
}

void ConsumerTable::on_credit_returned(ConsumerId id, std::int64_t messages) {
  if (Consumer* consumer = touch(id)) consumer->credit -= messages;
}

Consumer* ConsumerTable::touch(ConsumerId id) {
  Consumer* consumer = find(id);
  if (consumer && !std::exchange(consumer->touched, true)) touched_.push_back(id);
  return consumer;
}

void ConsumerTable::grant(Pace pace) {
  // Under a shared prefetch, what one consumer does bears on them all.
  if (std::exchange(granted_under_, shared_prefetch_) > 0 || shared_prefetch_ > 0) {
    for (const auto& [id, consumer] : consumers_) touch(id);
  }
  std::erase_if(touched_, [&](ConsumerId id) {
    Consumer* consumer = find(id);
    if (!consumer) return true;
    top_up(id, *consumer, pace);
    consumer->touched = pace == Pace::Behind && consumer->spent_bytes > 0;
    return !consumer->touched;
  });
  if (shares()) serve_waiting();
}

// As in RabbitMQ, a consumer that does not acknowledge takes nothing of a shared prefetch, yet waits while it is full.
std::int64_t ConsumerTable::credit_without_acks() const {
  return shared_prefetch_ > 0 && held_ >= shared_prefetch_ ? 0 : Credit::unlimited;
}

std::int64_t ConsumerTable::own_room(const Consumer& consumer) const {
  return std::max<std::int64_t>(0, (consumer.prefetch > 0 ? consumer.prefetch : held_max_) - consumer.held);
}

std::int64_t ConsumerTable::room(const Consumer& consumer) const {
  if (shared_prefetch_ == 0) return own_room(consumer);
  return std::clamp<std::int64_t>(shared_prefetch_ - held_, 0, own_room(consumer));
}

void ConsumerTable::top_up(ConsumerId id, Consumer& consumer, Pace pace) {
  Credit more;
  if (consumer.ack_required) {
    if (consumer.on_demand != shares()) {
      consumer.on_demand = shares();
      consumer.waiting = false;
      gateway_.set_on_demand(id, consumer.on_demand);
    }
    // Credit falls below zero if deliveries were already on their way when the prefetch was lowered.
    more.messages =
        (consumer.on_demand ? std::max<std::int64_t>(0, consumer.credit) : room(consumer)) - consumer.credit;
  } else {
    more.messages = credit_without_acks() - consumer.credit;
  }
  consumer.credit += more.messages;
  if (pace == Pace::KeepingUp && (more.messages != 0 || consumer.spent_bytes >= consumer.window_bytes / 4)) {
    more.bytes = std::exchange(consumer.spent_bytes, 0);
  }
  if (more.messages != 0 || more.bytes != 0) gateway_.grant(id, more);
}

// Divides what is free of the shared prefetch among those whose queues have messages, beginning with another each time.
void ConsumerTable::serve_waiting() {
  const auto wants_credit = [this](const Consumer& consumer) {
    return consumer.waiting && own_room(consumer) > consumer.credit;
  };
  std::int64_t free = shared_prefetch_ - held_;
  std::int64_t takers = 0;
  for (const auto& [id, consumer] : consumers_) {
    if (consumer.ack_required) free -= consumer.credit;
    if (wants_credit(consumer)) ++takers;
  }

  for (auto next = consumers_.upper_bound(last_served_); free > 0 && takers > 0; ++next) {
    if (next == consumers_.end()) next = consumers_.begin();
    auto& [id, consumer] = *next;
    if (!wants_credit(consumer)) continue;
    const std::int64_t share = std::min((free + takers - 1) / takers, own_room(consumer) - consumer.credit);
    consumer.credit += share;
    consumer.waiting = false;
    gateway_.grant(id, {.messages = share});
    free -= share;
    --takers;
    last_served_ = id;
  }
}

}  // namespace warren::server::session
