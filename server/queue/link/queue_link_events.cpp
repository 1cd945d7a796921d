// What a link does with its master's updates. A client may call the gateway from any callback, so nothing here keeps
// an iterator across one.
#include <algorithm>

#include "base/overloaded.hpp"
#include "server/queue/link/queue_link.hpp"

namespace warren::server {

void QueueLink::on(ToLink update) {
  if (update.origin != parts_.origin || update.session != session_ || state_ == State::Closed) return;
  sent_settles_.erase(sent_settles_.begin(),
                      std::ranges::upper_bound(sent_settles_, update.settles_mirrored, {}, &SentSettles::count));

  std::span<Delivery> deliveries = update.deliveries;
  for (SessionEvent& next : update.events) {
    std::visit(Overloaded{
                   [&](event::Delivered& run) {
                     const std::size_t count = std::min<std::size_t>(run.count, deliveries.size());
                     on(run, deliveries.first(count));
                     deliveries = deliveries.subspan(count);
                   },
                   [&](auto& other) { this->on(other); },
               },
               next);
  }
}

void QueueLink::on(const event::Opened& /*opened*/) {
  state_ = State::Open;
  ticks_without_session_ = 0;
  for (auto& [id, pending] : commands_) {
    if (auto* consume = std::get_if<command::Consume>(&pending.command.action)) {
      const auto found = consumers_.find(consume->consumer.id);
      if (found == consumers_.end()) continue;
      // The command carries all the credit that has been granted so far.
      consume->consumer = found->second.state;
      found->second.unsent_credit = {};
    }
  }
  if (readers_) readers_->on_interrupted();
  last_sent_command_ = {};
  send_commands();
  for (auto& [id, consumer] : consumers_) send_changes(consumer);
  flush_.request();
}

void QueueLink::on(const event::Published& published) {
  unsent_.answered_through = std::max(unsent_.answered_through, published.through);
  answer_publishes(published.through, published.outcome);
  if (publishes_.has_unsent()) flush_.request();
}

void QueueLink::answer_publishes(cluster::Sequence through, PublishOutcome outcome) {
  publishes_.answer(through, [this, outcome](ClientId id, std::span<const std::uint64_t> tokens) {
    if (QueueClient* client = parts_.client(id)) client->on_published(tokens, outcome);
  });
}

void QueueLink::on(const event::Rewind& /*rewind*/) {
  publishes_.mark_ignored(epoch_);
  publishes_.rewind();
  unsent_.rewound = true;
  flush_.request();
}

void QueueLink::on(const event::Delivered& delivered, std::span<Delivery> deliveries) {
  QueueClient* client = charge(delivered.consumer, cost_of(deliveries));
  const DeliveryOutcome outcome =
      client ? client->on_deliveries(id_, delivered.consumer, deliveries) : DeliveryOutcome::Declined;
  if (outcome == DeliveryOutcome::Held) {
    for (const Delivery& delivery : deliveries) held_.emplace(delivery.id, delivery.body_bytes);
    return;
  }
  if (const auto found = consumers_.find(delivered.consumer);
      found != consumers_.end() && outcome == DeliveryOutcome::Declined) {
    // Its cancel may be some way off, and until then the same messages would come again and again.
    found->second.declined = true;
    grant(delivered.consumer, {.bytes = -std::max<std::int64_t>(0, found->second.state.options.credit.bytes)});
  }
  cluster::IdRanges& ids = outcome == DeliveryOutcome::Consumed ? unsent_.settles.acknowledged : unsent_declines();
  for (const Delivery& delivery : deliveries) cluster::add_to(ids, delivery.id);
  flush_.request();
}

// Takes `used` from the consumer's credit. Returns its client, or null if the consumer or the client has gone.
QueueClient* QueueLink::charge(ConsumerId consumer, Credit used) {
  const auto found = consumers_.find(consumer);
  if (found == consumers_.end()) return nullptr;
  Credit& left = found->second.state.options.credit;
  left = {left.messages - used.messages, left.bytes - used.bytes};
  return parts_.client(found->second.client);
}

void QueueLink::on(event::Answered& answered) {
  if (answered.delivery) held_.emplace(answered.delivery->id, answered.delivery->body_bytes);
  if (const auto pending = commands_.extract(answered.command)) {
    pending.mapped().done(std::move(answered));
  } else if (answered.delivery) {
    settle(answered.delivery->id, Disposition::Decline);
  }
}

void QueueLink::on(const event::Cancelled& cancelled) {
  QueueClient* client = charge(cancelled.consumer, {});
  forget_consumer(cancelled.consumer);
  if (client) client->on_cancelled(cancelled.consumer);
}

void QueueLink::on(const event::Waiting& waiting) {
  if (QueueClient* client = charge(waiting.consumer, {})) client->on_waiting(waiting.consumer);
}

void QueueLink::on(const event::CreditReturned& returned) {
  if (QueueClient* client = charge(returned.consumer, {returned.messages, 0})) {
    client->on_credit_returned(returned.consumer, returned.messages);
  }
}

void QueueLink::on(const event::Suspended& /*suspended*/) {
  state_ = State::Suspended;
  ticks_in_state_ = 0;
  publishes_.mark_ignored(epoch_);
  send_to_master(CloseSession{});
  flush_.request();
}

void QueueLink::on(const event::Ended& /*ended*/) { close(); }

void QueueLink::on(const event::Readable& readable) { readers().on_readable(master_, epoch_, readable.through); }

void QueueLink::on(StreamPage page) {
  StreamReader* reader = page.reader.origin == parts_.origin ? reader_of(page.reader.id) : nullptr;
  if (reader) reader->on(std::move(page));
}

}  // namespace warren::server
