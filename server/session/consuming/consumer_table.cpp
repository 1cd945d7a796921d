#include "server/session/consuming/consumer_table.hpp"

#include <algorithm>
#include <utility>

namespace warren::server::session {

ConsumerId ConsumerTable::start(ClientId client, Consumer consumer, ConsumerOptions options, Pace pace,
                                Completion<> done) {
  consumer.on_demand = consumer.ack_required && shared_prefetch_ > 0 && !acknowledging_.empty();
  add_credit(consumer, !consumer.ack_required ? credit_without_acks() : consumer.on_demand ? 0 : room(consumer));
  if (pace == Pace::Behind) consumer.spent_bytes = consumer.window_bytes;
  options.credit = {consumer.credit, consumer.window_bytes - consumer.spent_bytes};
  options.on_demand = consumer.on_demand;

  const ConsumerId id = gateway_.consume(client, consumer.queue, options, std::move(done));
  consumer.id = id;
  kind_of(consumer).insert(id);
  by_tag_.emplace(consumers_.emplace(id, std::move(consumer)).first->second.tag, id);
  touch(id);
  return id;
}

void ConsumerTable::erase(ConsumerId id) {
  Consumer* consumer = find(id);
  if (!consumer) return;
  add_credit(*consumer, -consumer->credit);
  kind_of(*consumer).erase(id);
  waiting_.erase(id);
  by_tag_.erase(consumer->tag);
  consumers_.erase(id);
}

ConsumerTable::Consumers ConsumerTable::take_all() {
  credit_ = 0;
  acknowledging_.clear();
  without_acks_.clear();
  waiting_.clear();
  by_tag_.clear();
  return std::exchange(consumers_, {});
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
  add_credit(*consumer, -cost.messages);
  consumer->held += cost.messages;
  held_ += cost.messages;
}

void ConsumerTable::on_settled(ConsumerId id) {
  --held_;
  if (Consumer* consumer = touch(id)) --consumer->held;
}

void ConsumerTable::on_waiting(ConsumerId id) {
  if (find(id)) waiting_.insert(id);
}

void ConsumerTable::on_credit_returned(ConsumerId id, std::int64_t messages) {
  if (Consumer* consumer = touch(id)) add_credit(*consumer, -messages);
}

void ConsumerTable::add_credit(Consumer& consumer, std::int64_t messages) {
  consumer.credit += messages;
  if (consumer.ack_required) credit_ += messages;
}

Consumer* ConsumerTable::touch(ConsumerId id) {
  Consumer* consumer = find(id);
  if (consumer && !std::exchange(consumer->touched, true)) touched_.push_back(id);
  return consumer;
}

// Under a shared prefetch, what one consumer does bears on others. Those that share it are seen to by serve_waiting().
void ConsumerTable::touch_those_affected_by_sharing() {
  const Terms now{shared_prefetch_ > 0, shares(), credit_without_acks()};
  const Terms before = std::exchange(granted_under_, now);
  if (!now.limited && !before.limited) return;
  if (!now.on_demand || !before.on_demand) {
    for (const ConsumerId id : acknowledging_) touch(id);
  }
  if (now.credit_without_acks != before.credit_without_acks) {
    for (const ConsumerId id : without_acks_) touch(id);
  }
}

void ConsumerTable::grant(Pace pace) {
  touch_those_affected_by_sharing();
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
      waiting_.erase(id);
      gateway_.set_on_demand(id, consumer.on_demand);
    }
    // Credit falls below zero if deliveries were already on their way when the prefetch was lowered.
    more.messages =
        (consumer.on_demand ? std::max<std::int64_t>(0, consumer.credit) : room(consumer)) - consumer.credit;
  } else {
    more.messages = credit_without_acks() - consumer.credit;
  }
  add_credit(consumer, more.messages);
  if (pace == Pace::KeepingUp && (more.messages != 0 || consumer.spent_bytes >= consumer.window_bytes / 4)) {
    more.bytes = std::exchange(consumer.spent_bytes, 0);
  }
  if (more.messages != 0 || more.bytes != 0) gateway_.grant(id, more);
}

// Divides what is free of the shared prefetch among those whose queues have messages, beginning with another each time.
void ConsumerTable::serve_waiting() {
  std::int64_t free = shared_prefetch_ - held_ - credit_;
  std::vector<Consumer*> takers;
  auto next = waiting_.upper_bound(last_served_);
  for (std::size_t left = waiting_.size(); left > 0 && std::ssize(takers) < free; --left, ++next) {
    if (next == waiting_.end()) next = waiting_.begin();
    if (Consumer* consumer = find(*next); own_room(*consumer) > consumer->credit) takers.push_back(consumer);
  }

  std::int64_t unserved = std::ssize(takers);
  for (Consumer* consumer : takers) {
    const std::int64_t share = std::min((free + unserved - 1) / unserved, own_room(*consumer) - consumer->credit);
    add_credit(*consumer, share);
    waiting_.erase(consumer->id);
    gateway_.grant(consumer->id, {.messages = share});
    free -= share;
    --unserved;
    last_served_ = consumer->id;
  }
}

}  // namespace warren::server::session
