#include "server/session/consuming/subscriber.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/crypto.hpp"
#include "base/encodings.hpp"
#include "base/log.hpp"
#include "server/catalog/checks.hpp"
#include "server/session/consuming/consumer_options.hpp"
#include "server/session/direct_reply.hpp"
#include "server/session/publishing/publisher.hpp"
#include "server/session/topology/queue_operations.hpp"

namespace warren::server::session {
namespace {

// How many bytes a consumer may be sent ahead of what its client has read. Later consumers get less, so that a session
// with thousands of them still cannot be sent much that it does not read.
std::int64_t window_bytes_after(std::uint64_t earlier_consumers) {
  constexpr std::uint64_t first_bytes = 512 << 10;
  constexpr std::uint64_t least_bytes = 8 << 10;
  constexpr std::uint64_t halved_after = 8;
  return static_cast<std::int64_t>(
      std::max(least_bytes, first_bytes * halved_after / (halved_after + earlier_consumers)));
}

void add_delivery_count_header(Delivery& delivery) {
  delivery.payload = with_header(delivery.payload, "x-delivery-count", FieldValue::integer(delivery.delivery_count));
}

}  // namespace

Subscriber::Subscriber(ChannelContext& channel, QueueOperations& queues, const Publisher& publisher)
    : channel_(channel),
      queues_(queues),
      publisher_(publisher),
      consumers_(channel.gateway, channel.session.settings.unacknowledged_max),
      next_slice_(channel.loop.executor),
      timeout_(channel.loop.executor) {}

void Subscriber::set_shared_prefetch(std::uint16_t count) {
  consumers_.set_shared_prefetch(count);
  channel_.touch();
}

void Subscriber::apply_prefetch_to_running_consumers() {
  consumers_.resize_prefetch(prefetch_);
  channel_.touch();
}

Result<> Subscriber::consume(ConsumeRequest request, OnSuccess<const std::string&> done) {
  const Session& session = channel_.session;
  if (request.tag.empty()) request.tag = channel_.loop.make_name("amq.ctag-");
  if (consumers_.find(request.tag) || (channel_.reply_consumer && channel_.reply_consumer->tag == request.tag)) {
    return Error{ErrorCode::NotAllowed, fmt::format("attempt to reuse consumer tag '{}'", request.tag)};
  }
  if (request.queue == reply_queue) {
    WARREN_TRY(consume_replies(request));
    return succeed(done, request.tag);
  }
  if (const std::uint64_t most = session.settings.consumers_max; session.consumer_count >= most) {
    return Error{ErrorCode::NotAllowed, fmt::format("reached maximum ({}) of consumers per connection", most)};
  }

  if (session.awaits_right(Right::Read, Resource::Queue, request.queue)) {
    return channel_.retry_with_rights([this, request, done] { return consume(request, done); });
  }
  WARREN_TRY(session.check_access(Right::Read, Resource::Queue, request.queue));
  Consumer consumer{{.tag = std::move(request.tag),
                     .ack_required = request.ack_required,
                     .exclusive = request.exclusive,
                     .prefetch = prefetch_,
                     .arguments = std::move(request.arguments)}};
  consumer.asked_for = request.queue;
  return queues_.resolve(request.queue, ShardUse::Consume, [this, consumer, done](const QueuePtr& queue) {
    return after_own_publishes(queue->id, [this, queue, consumer, done] { return start(queue, consumer, done); });
  });
}

// Runs `then` once this channel's earlier publishes to the queue have committed, so that a consume or cancel cannot
// overtake them. The request for a count is only a barrier: the master answers it after those publishes.
Result<> Subscriber::after_own_publishes(QueueId queue, const std::function<Result<>()>& then) {
  if (publisher_.unanswered() == 0) return then();
  channel_.gateway.count(channel_.client, queue,
                         channel_.await<QueueCounts>([then](const Result<QueueCounts>&) { return then(); }));
  return {};
}

Result<> Subscriber::start(const QueuePtr& queue, Consumer consumer, const OnSuccess<const std::string&>& done) {
  auto options =
      options_for(*queue, consumer, channel_.loop.consensus.view()->level, channel_.loop.executor.wall_time());
  WARREN_TRY(options);

  consumer.queue = queue->id;
  consumer.queue_name = queue->name;
  consumer.window_bytes = window_bytes_after(channel_.session.consumer_count++);

  const auto on_started = [this, queue, tag = consumer.tag, done](const Result<>& started) -> Result<> {
    const ConsumerId id = consumers_.find(tag);
    if (!started) {
      forget(id);
      return channel_.queue_error(*queue, started.error());
    }
    if (Consumer* running = consumers_.find(id)) {
      // The right may have been taken away while the queue's master was being asked.
      if (Result<> allowed = check_may_read(*running); !allowed) {
        channel_.gateway.cancel(id, [](const Result<>&) {});
        forget(id);
        return allowed;
      }
      running->started = true;
      channel_.session.notices.on_consumer_started(*running);
    }
    return succeed(done, tag);
  };
  consumers_.start(channel_.client, std::move(consumer), *options, pace(), channel_.await<void>(on_started));
  return {};
}

Result<> Subscriber::consume_replies(const ConsumeRequest& request) {
  if (channel_.reply_consumer) return Error{ErrorCode::PreconditionFailed, "reply consumer already set"};
  if (request.ack_required) return Error{ErrorCode::PreconditionFailed, "reply consumer cannot acknowledge"};
  // The key is not from the loop's generator, whose state a client could work out from the names that it is given.
  const std::string key = text::to_base64(crypto::random_bytes(16));
  const std::string name = make_reply_name(channel_.gateway.reply_address(channel_.client), key);
  channel_.reply_consumer = std::make_unique<ReplyConsumer>(channel_.loop.client_counter, request.tag, name);
  return {};
}

Result<> Subscriber::cancel(std::string_view tag, Task done) {
  if (channel_.reply_consumer && channel_.reply_consumer->tag == tag) channel_.reply_consumer.reset();
  const ConsumerId id = consumers_.find(tag);
  if (!id) return succeed(done);

  const auto on_ended = [this, id, done](const Result<>&) {
    forget(id);
    return succeed(done);
  };
  return after_own_publishes(consumers_.find(id)->queue, [this, id, on_ended] {
    if (!consumers_.find(id)) return on_ended({});
    channel_.gateway.cancel_in_turn(id, channel_.await<void>(on_ended));
    return Result<>();
  });
}

void Subscriber::depart(Completion<> done) {
  for (const auto& [id, consumer] : consumers_.all()) count_out(consumer);
  timeout_.cancel();
  next_slice_.cancel();
  held_from_gets_ = 0;
  Departures& departures = channel_.loop.departures;
  const bool in_slices = may_leave_in_slices();
  Departure departure{&channel_.session,
                      channel_.client,
                      consumers_.take_all(),
                      std::exchange(unacked_, {}),
                      std::exchange(unfinished_, {}),
                      std::move(done)};
  in_slices ? departures.add(std::move(departure)) : departures.add_at_once(std::move(departure));
}

// Consumers that wait for their turn to leave decline what they are sent, which a master of level 1 would count. An
// exclusive one would have its successor refused.
bool Subscriber::may_leave_in_slices() const {
  return channel_.loop.consensus.view()->level >= feature::declines &&
         std::ranges::none_of(consumers_.all(), [](const auto& entry) { return entry.second.exclusive; });
}

Result<> Subscriber::check_may_read(const Consumer& consumer) const {
  // The right was granted when the consumer began, so only a refusal takes it away.
  const Result<> allowed = channel_.session.check_access(Right::Read, Resource::Queue, consumer.asked_for);
  return is_pending(allowed) ? Result<>() : allowed;
}

// The consumer is forgotten at once, so deliveries that are still on their way are declined and go back to the queue.
void Subscriber::cancel_forbidden() {
  std::vector<ConsumerId> forbidden;
  for (const auto& [id, consumer] : consumers_.all()) {
    if (!consumer.started) continue;
    const Result<> allowed = check_may_read(consumer);
    if (allowed) continue;
    log::info("cancelled consumer '{}'{}: {}", consumer.tag, channel_.session.principal().client.text(),
              allowed.error().message);
    forbidden.push_back(id);
  }
  for (const ConsumerId id : forbidden) {
    channel_.gateway.cancel(id, [](const Result<>&) {});
    on_cancelled(id);
  }
}

void Subscriber::forget(ConsumerId id) {
  if (const Consumer* consumer = consumers_.find(id)) count_out(*consumer);
  consumers_.erase(id);
}

void Subscriber::count_out(const Consumer& consumer) {
  --channel_.session.consumer_count;
  if (consumer.started) channel_.session.notices.on_consumer_ended(consumer);
}

Result<> Subscriber::get(std::string_view queue, bool ack_required, OnSuccess<const GetResult&> done) {
  if (channel_.session.awaits_right(Right::Read, Resource::Queue, queue)) {
    return channel_.retry_with_rights(
        [this, queue = std::string(queue), ack_required, done] { return get(queue, ack_required, done); });
  }
  WARREN_TRY(channel_.session.check_access(Right::Read, Resource::Queue, queue));
  if (ack_required && held_from_gets_ >= channel_.session.settings.unacknowledged_max) {
    return Error{ErrorCode::PreconditionFailed,
                 fmt::format("this channel has fetched {} messages without acknowledging them", held_from_gets_)};
  }
  return queues_.resolve(queue, ShardUse::Get, [this, ack_required, done](const QueuePtr& found) -> Result<> {
    const auto on_fetched = [this, found, ack_required, done](Result<Fetched> fetched) -> Result<> {
      if (!fetched) return channel_.queue_error(*found, fetched.error());
      // RabbitMQ's quorum queues show the count from zero for a get, and from one for a consumer.
      std::optional<Delivery>& delivery = fetched->delivery;
      if (delivery && (delivery->delivery_count > 0 || found->type == QueueType::Quorum)) {
        add_delivery_count_header(*delivery);
      }
      if (delivery && channel_.firehose.is_on()) channel_.firehose.trace_delivery(found->name, *delivery);
      return succeed(done, GetResult{*found, *fetched, record_get(found->id, *fetched, ack_required)});
    };
    const auto on_answer = [this, id = found->id,
                            awaited = channel_.await<Fetched>(on_fetched)](Result<Fetched> fetched) {
      if (!channel_.open && fetched && fetched->delivery)
        channel_.gateway.settle(id, fetched->delivery->id, Disposition::Decline);
      awaited(std::move(fetched));
    };
    channel_.gateway.get(channel_.client, found->id, on_answer);
    return {};
  });
}

// Gives the delivery its tag.
std::uint64_t Subscriber::record_get(QueueId queue, const Fetched& fetched, bool ack_required) {
  MessageCounters& counters = channel_.counters;
  if (!fetched.delivery) {
    ++counters.fetched_empty;
    return 0;
  }
  ++last_tag_;
  ++(ack_required ? counters.fetched : counters.fetched_no_ack);
  if (fetched.delivery->redelivered) ++counters.redelivered;
  if (ack_required) {
    ++held_from_gets_;
    unacked_.add({last_tag_, queue, fetched.delivery->id, {}, channel_.loop.executor.now()});
    watch_timeout();
  } else {
    channel_.gateway.settle(queue, fetched.delivery->id, Disposition::Acknowledge);
  }
  return last_tag_;
}

DeliveryOutcome Subscriber::on_deliveries(QueueId queue, ConsumerId id, std::span<Delivery> deliveries) {
  const Consumer* consumer = consumers_.find(id);
  if (!consumer) return DeliveryOutcome::Declined;

  const bool ack_required = consumer->ack_required;
  const std::uint64_t first_tag = last_tag_ + 1;
  const TimePoint now = channel_.loop.executor.now();
  consumers_.on_delivered(id, cost_of(deliveries));
  for (Delivery& delivery : deliveries) {
    ++last_tag_;
    if (delivery.delivery_count > 0) add_delivery_count_header(delivery);
    if (delivery.redelivered) ++channel_.counters.redelivered;
    if (ack_required) unacked_.add({last_tag_, queue, delivery.id, id, now});
  }
  (ack_required ? channel_.counters.delivered : channel_.counters.delivered_no_ack) += deliveries.size();
  if (channel_.firehose.is_on()) {
    for (const Delivery& delivery : deliveries) channel_.firehose.trace_delivery(consumer->queue_name, delivery);
  }
  watch_timeout();
  channel_.touch();
  channel_.handler.on_deliveries(*consumer, first_tag, deliveries);
  return ack_required ? DeliveryOutcome::Held : DeliveryOutcome::Consumed;
}

void Subscriber::on_direct_reply(const Bytes& payload) {
  const Envelope message = Envelope::of(payload);
  const ReplyConsumer* consumer = channel_.reply_consumer.get();
  if (!channel_.open || !consumer || message.routing_key != consumer->name) return;
  if (!channel_.handler.on_direct_reply(consumer->tag, last_tag_ + 1, message)) return;
  ++last_tag_;
  ++channel_.counters.delivered_no_ack;
  channel_.touch();
}

void Subscriber::on_cancelled(ConsumerId id) {
  const Consumer* consumer = consumers_.find(id);
  if (!consumer) return;
  channel_.handler.on_cancelled(*consumer);
  forget(id);
  channel_.touch();
}

void Subscriber::on_waiting(ConsumerId id) {
  consumers_.on_waiting(id);
  channel_.touch();
}

void Subscriber::on_credit_returned(ConsumerId id, std::int64_t messages) {
  consumers_.on_credit_returned(id, messages);
  channel_.touch();
}

void Subscriber::grant_credit() { consumers_.grant(pace()); }

ConsumerTable::Pace Subscriber::pace() {
  return channel_.handler.client_keeps_up() ? ConsumerTable::Pace::KeepingUp : ConsumerTable::Pace::Behind;
}

void Subscriber::describe_in(ChannelReport& report) const {
  report.prefetch = prefetch_;
  report.global_prefetch = consumers_.shared_prefetch();
  report.unacknowledged = unacked_.size();
  std::uint64_t held_by_consumers = 0;
  for (const auto& [id, consumer] : consumers_.all()) {
    report.consumers.push_back(static_cast<const ConsumerReport&>(consumer));
    report.consumers.back().unacknowledged = consumer.held;
    report.consumers.back().key = ConsumerKey{channel_.gateway.reply_address(channel_.client).origin, id};
    held_by_consumers += consumer.held;
  }
  // A channel may hold a hundred thousand deliveries, so they are gone through only if there is something to find.
  if (held_from_gets_ == 0 && unacked_.size() <= held_by_consumers) return;
  std::map<QueueId, std::uint64_t> counts;
  unacked_.for_each([&](const Unacked& delivery) {
    if (!consumers_.all().contains(delivery.consumer)) ++counts[delivery.queue];
  });
  for (const auto& [queue, count] : counts) report.held_without_consumer.push_back({queue, count});
}

}  // namespace warren::server::session
