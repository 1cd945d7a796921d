#include "server/queue/contents.hpp"

#include <algorithm>

#include "server/message/envelope.hpp"
#include "server/message/properties.hpp"

namespace warren::server {
namespace {

using cluster::MessageId;

std::uint64_t minus(std::uint64_t total, std::uint64_t part) { return total - std::min(total, part); }

// Each return adds the minimum once more, up to the maximum.
Milliseconds retry_delay(const QueueSettings& settings, std::uint32_t deliveries) {
  const Milliseconds step = settings.retry_min.value_or(0ms);
  return std::min<Milliseconds>(step * deliveries, std::max(step, settings.retry_max.value_or(step)));
}

bool counts_deliveries(const Queue& queue) {
  return queue.settings.delivery_limit || queue.settings.retry_min || queue.type == QueueType::Quorum;
}

}  // namespace

Contents::Contents(LoopContext& context, Gateway& gateway, const QueuePtr& queue, cluster::Replica& replica,
                   cluster::Master& master, std::unique_ptr<DedupWindow> window, ReturnLog returns, const Task& wake)
    : executor_(context.executor),
      clock_(context, queue->placement.epoch),
      queue_(queue),
      replica_(replica),
      master_(master),
      wake_(wake),
      backlog_(replica, context.executor, wake),
      outflow_(context, gateway, queue, replica, master, wake),
      window_(std::move(window)),
      returns_(std::move(returns)),
      inherited_through_(master.last()),
      fresh_after_(master.last()),
      expiry_timer_(executor_),
      delay_timer_(executor_),
      trim_timer_(executor_) {
  if (window_) window_->cap_times_at(clock_.now());
  if (!queue->delays_for.empty()) {
    delay_line_ = std::make_unique<DelayLine>(executor_, clock_, replica, master, wake);
  } else {
    backlog_.add_all_held();
    resume_delays();
  }
}

bool Contents::is_duplicate(const cluster::Message& message) {
  return queue_->settings.deduplicate && window_ && window_->has_seen(message, queue_->settings, clock_.now());
}

void Contents::admit(cluster::Message& message) {
  if (!queue_->settings.deduplicate) return;
  if (!window_) window_ = std::make_unique<DedupWindow>();

  // A persistent repeat of this message will be confirmed and dropped, so this copy must be as safe as that one would
  // be.
  if (window_->remember(message, clock_.now(), true)) message.persistent = true;
}

Load Contents::append(cluster::Messages messages) {
  const WallTime now = clock_.now();
  const std::uint8_t top_priority = std::min<std::uint8_t>(queue_->settings.max_priority, marker_priority - 1);
  Load load{messages.size(), 0};
  for (cluster::Message& message : messages) {
    message.enqueued_at = now;
    message.priority = std::min(message.priority, top_priority);
    load.bytes += message.body_bytes;
  }
  if (delay_line_) {
    delay_line_->add(messages, master_.next_id());
  } else {
    backlog_.add(messages, master_.next_id());
  }
  if (window_) window_->add_marker(messages, master_.next_id());
  master_.append(std::move(messages));
  uncommitted_.messages += load.messages;
  uncommitted_.bytes += load.bytes;
  counters_.published += load.messages;
  return load;
}

void Contents::on_committed(Load load) {
  uncommitted_.messages -= load.messages;
  uncommitted_.bytes -= load.bytes;
}

const cluster::Message* Contents::next(WallTime now) {
  // As in RabbitMQ, what is requeued into a full queue is dropped, not delivered. But new messages that consumers are
  // about to take must not count towards the length.
  if (std::exchange(lengthened_, false) && master_.committed() <= fresh_after_ &&
      queue_->settings.overflow == Overflow::DropHead) {
    trim();
  }
  if (delayed_.size() >= most_delayed) return nullptr;
  for (;;) {
    const cluster::Message* head = backlog_.head(master_.committed());
    if (!head || !has_expired(*head, now)) return head;
    kill_ready(*head, DeathReason::Expired);
  }
}

Delivery Contents::as_delivery(const cluster::Message& message) const {
  Delivery delivery{.id = message.id, .body_bytes = message.body_bytes, .payload = message.payload};
  delivery.redelivered = message.resent || message.id <= queue_->placement.redelivered_through ||
                         (!requeued_.empty() && requeued_.contains(message.id));
  if (delivery.redelivered) delivery.delivery_count = returns_.deliveries_of(message.id);
  return delivery;
}

Delivery Contents::check_out(const cluster::Message& message, cluster::OriginId holder) {
  Delivery delivery = as_delivery(message);
  if (delivery.redelivered) ++counters_.redelivered;
  hand_out({delivery.id, delivery.body_bytes}, holder);
  delivered_through_ = std::max(delivered_through_, delivery.id);
  return delivery;
}

std::vector<Delivery> Contents::check_out_run(Credit credit, cluster::OriginId holder, WallTime now) {
  std::vector<Delivery> deliveries;
  const std::int64_t most = std::min(credit.messages, credit.bytes / Delivery::least_cost + 1);
  Backlog::Run run = backlog_.head_run(master_.committed(), static_cast<std::uint64_t>(most));

  for (MessageId id = run.ids.first; deliveries.size() < run.ids.count && credit.bytes > 0; id = id.next()) {
    const cluster::Message* message = replica_.cached(id);
    if (!message || has_expired(*message, now)) break;
    if (deliveries.empty()) deliveries.reserve(run.ids.count);
    const Delivery& delivery = deliveries.emplace_back(as_delivery(*message));
    if (delivery.redelivered) ++counters_.redelivered;
    credit.bytes -= delivery.cost();
    out_.emplace(id, Out{holder, delivery.body_bytes, run.priority});
    out_bytes_ += delivery.body_bytes;
  }
  run.ids.count = deliveries.size();
  backlog_.remove_run(run);
  if (!deliveries.empty()) delivered_through_ = std::max(delivered_through_, deliveries.back().id);
  return deliveries;
}

void Contents::hand_out(Receipt message, cluster::OriginId holder) {
  const auto priority = backlog_.remove(message.id);
  if (!priority) return;
  out_.emplace(message.id, Out{holder, message.body_bytes, *priority});
  out_bytes_ += message.body_bytes;
}

void Contents::set_aside(const cluster::Message& message) { hand_out({message.id, message.body_bytes}, {}); }

void Contents::put_back(MessageId id) {
  if (const auto message = take_back(id, {})) backlog_.put_back(id, message->priority);
}

void Contents::read_ready(MessageId after, MessageId last, std::uint64_t most, OnRead done) {
  const cluster::IdRanges ids = backlog_.ids_between(after, last, most);
  if (ids.empty()) return executor_.defer(lifetime_.guard([done = std::move(done)] { done({}, std::nullopt); }));
  replica_.read(
      ids, 1 << 20,
      lifetime_.guard([this, last, end = ids.back().last(), done = std::move(done)](cluster::Messages messages) {
        const MessageId next = messages.empty() ? end : messages.back().id;
        std::erase_if(messages, [this](const cluster::Message& message) { return !backlog_.contains(message.id); });
        done(messages, backlog_.ids_between(next, last, 1).empty() ? std::nullopt : std::optional(next));
      }));
}

void Contents::enforce_limits(WallTime now) {
  fresh_after_ = std::max(fresh_after_, master_.committed());
  if (queue_->settings.overflow == Overflow::DropHead) trim();
  expire(now);
  if (window_) window_->settle_spent(master_, queue_->settings, now);
  returns_.settle_spent(master_);
  if (delay_line_) delay_line_->release(outflow_, now);
  outflow_.send();
}

std::optional<WallTime> Contents::expiry_of(const cluster::Message& message) const {
  std::optional<Milliseconds> ttl = Envelope::of(message.payload).expiration;
  if (const auto& queue_ttl = queue_->settings.message_ttl; queue_ttl && (!ttl || *queue_ttl < *ttl)) ttl = queue_ttl;
  if (!ttl) return std::nullopt;
  return clock_.arrival_of(message) + *ttl;
}

// The time that a commit took does not count against a message, or a TTL of zero could never be delivered.
bool Contents::has_expired(const cluster::Message& message, WallTime now) const {
  return message.id <= fresh_after_ && expiry_of(message).value_or(WallTime::max()) <= now;
}

// As in RabbitMQ, a message expires only once it is at the head of its priority.
void Contents::expire(WallTime now) {
  WallTime soonest = WallTime::max();
  for (std::size_t lane = 0; lane < backlog_.lanes(); ++lane) {
    while (const cluster::Message* head = backlog_.head_of_lane(lane, master_.committed())) {
      const WallTime expiry = expiry_of(*head).value_or(WallTime::max());
      if (expiry > now) {
        soonest = std::min(soonest, expiry);
        break;
      }
      kill_ready(*head, DeathReason::Expired);
    }
  }
  if (soonest >= next_expiry_.value_or(WallTime::max())) return;
  next_expiry_ = soonest;
  // Looking again now and then bounds the harm of a step of the wall clock.
  expiry_timer_.start(std::min<Milliseconds>(soonest - now, 1min), [this] {
    next_expiry_.reset();
    wake_();
  });
}

void Contents::trim() {
  const QueueSettings& settings = queue_->settings;
  if (!settings.max_length && !settings.max_length_bytes) return;

  Load load = ready();
  const std::uint64_t most_messages = settings.max_length.value_or(load.messages);
  std::uint64_t most_bytes = settings.max_length_bytes.value_or(load.bytes);
  if (load.bytes > most_bytes && !replica_.body_bytes_exact()) {
    most_bytes = load.bytes;
    trim_timer_.start(5ms, wake_);
  }
  while (load.messages > most_messages || load.bytes > most_bytes) {
    const cluster::Message* head = backlog_.head(master_.committed());
    if (!head) return;
    load = {load.messages - 1, minus(load.bytes, head->body_bytes)};
    kill_ready(*head, DeathReason::MaxLength);
  }
}

void Contents::kill_ready(const cluster::Message& message, DeathReason reason) {
  const Receipt dead{message.id, message.body_bytes};
  backlog_.remove(dead.id);
  kill(dead, reason);
}

void Contents::kill(Receipt message, DeathReason reason) {
  forget(message.id);
  if (queue_->settings.dead_letter_exchange) ++counters_.dead_lettered;
  outflow_.add(message, reason);
}

void Contents::settle(const Settles& settles, cluster::OriginId holder) {
  acknowledge(settles.acknowledged);
  cluster::for_each_id(settles.requeued, [&](MessageId id) {
    if (const auto message = take_back(id, holder)) requeue(id, *message);
  });
  cluster::for_each_id(settles.rejected, [&](MessageId id) {
    if (const auto message = take_back(id, holder)) kill({id, message->body_bytes}, DeathReason::Rejected);
  });
  if (!settles.requeued.empty()) returns_.write(master_, clock_.now());
  if (!settles.rejected.empty()) outflow_.send();
}

// An acknowledgement holds whoever has the message now: its sender may have been given it by an earlier master.
void Contents::acknowledge(const cluster::IdRanges& ids) {
  cluster::IdRanges settled;
  const std::uint64_t out_bytes_before = out_bytes_;
  bool sizes_known = true;
  cluster::for_each_id(ids, [&](MessageId id) {
    if (const auto out = out_.find(id); out != out_.end()) {
      out_bytes_ -= out->second.body_bytes;
      out_.erase(out);
    } else if (backlog_.remove(id)) {
      sizes_known = false;
    } else {
      return;
    }
    forget(id);
    ++counters_.acknowledged;
    cluster::add_to(settled, id);
  });
  master_.settle(settled, sizes_known ? std::optional(out_bytes_before - out_bytes_) : std::nullopt);
}

std::optional<Contents::Out> Contents::take_back(MessageId id, cluster::OriginId holder) {
  const auto found = out_.find(id);
  if (found == out_.end() || found->second.holder != holder) return std::nullopt;
  const Out message = found->second;
  out_bytes_ -= message.body_bytes;
  out_.erase(found);
  return message;
}

void Contents::requeue(MessageId id, const Out& message) {
  if (!counts_deliveries(*queue_)) return make_ready_again(id, message);

  const QueueSettings& settings = queue_->settings;
  requeued_.insert(id);
  lengthened_ = true;
  const std::uint32_t deliveries = returns_.deliveries_of(id) + 1;
  if (settings.delivery_limit && deliveries > *settings.delivery_limit) {
    return kill({id, message.body_bytes}, DeathReason::DeliveryLimit);
  }
  const Milliseconds span = retry_delay(settings, deliveries);
  returns_.add({id, message.body_bytes, deliveries, span > 0ms ? clock_.now() + span : WallTime{}});
  delay(id, message, span);
}

void Contents::make_ready_again(MessageId id, const Out& message) {
  requeued_.insert(id);
  lengthened_ = true;
  backlog_.put_back(id, message.priority);
}

void Contents::delay(MessageId id, const Out& message, Milliseconds span) {
  if (span <= 0ms) return backlog_.put_back(id, message.priority);
  const auto delayed = delayed_.emplace(executor_.now() + span, Delayed{id, message});
  delayed_bytes_ += message.body_bytes;
  if (delayed == delayed_.begin()) delay_timer_.start_at(delayed->first, [this] { release_delayed(); });
}

void Contents::resume_delays() {
  const WallTime now = clock_.now();
  for (const Return& entry : returns_.latest()) {
    requeued_.insert(entry.id);
    if (const auto priority = backlog_.remove(entry.id)) {
      const Milliseconds left = std::min(entry.ready_at - now, retry_delay(queue_->settings, entry.deliveries));
      delay(entry.id, {{}, entry.body_bytes, *priority}, left);
    }
  }
}

void Contents::release_delayed() {
  const auto later = delayed_.upper_bound(executor_.now());
  for (auto due = delayed_.begin(); due != later; due = delayed_.erase(due)) {
    backlog_.put_back(due->second.id, due->second.message.priority);
    delayed_bytes_ -= due->second.message.body_bytes;
  }
  if (!delayed_.empty()) delay_timer_.start_at(later->first, [this] { release_delayed(); });
  wake_();
}

void Contents::set_held(cluster::OriginId holder, const std::vector<Receipt>& held, const Settles& settles) {
  cluster::IdSet kept;
  for (const Receipt& receipt : held) {
    kept.insert(receipt.id);
    hand_out(receipt, holder);
    delivered_through_ = std::max(delivered_through_, receipt.id);
  }
  settle(settles, holder);

  cluster::IdSet abandoned;
  for (const auto& [id, message] : out_) {
    if (message.holder == holder && !kept.contains(id)) abandoned.insert(id);
  }
  cluster::for_each_id(abandoned.ranges(), [&](MessageId id) { make_ready_again(id, *take_back(id, holder)); });
}

std::uint64_t Contents::purge() {
  cluster::IdSet purged = backlog_.remove_through(master_.committed());
  for (const auto& [due, delayed] : std::exchange(delayed_, {})) purged.insert(delayed.id);
  delayed_bytes_ = 0;
  requeued_.erase(purged);
  returns_.forget(purged);
  master_.settle(purged.ranges());
  return purged.size();
}

void Contents::forget(MessageId id) {
  if (!requeued_.empty() && requeued_.erase(id)) returns_.forget(id);
}

bool Contents::owes_dead_letters() const {
  if (!outflow_.idle()) return true;

  // Whether a message has expired is known only once it is committed and has been read.
  return queue_->settings.dead_letter_exchange && (master_.committed() < inherited_through_ || backlog_.loading());
}

Load Contents::ready_and_uncommitted() const {
  if (backlog_.size() == 0) return {};
  return {backlog_.size(), minus(replica_.body_bytes(), out_bytes_ + delayed_bytes_ + outflow_.body_bytes())};
}

Load Contents::ready() const {
  const Load all = ready_and_uncommitted();
  return {minus(all.messages, uncommitted_.messages), minus(all.bytes, uncommitted_.bytes)};
}

void Contents::describe(QueueReport& report) {
  const Load load = ready();
  const cluster::ReplicaUsage usage = replica_.usage();
  report.ready = load.messages + delayed_.size();
  report.ready_bytes = load.bytes + delayed_bytes_;
  report.unacknowledged = out_.size();
  report.unacknowledged_bytes = out_bytes_;
  if (delay_line_) {
    report.ready = replica_.held().size();
    report.ready_bytes = replica_.body_bytes();
  }
  // The replica's figures include markers, and messages on their way in or out.
  report.persistent = std::min(usage.persistent_messages, report.ready + report.unacknowledged);
  report.in_memory = std::min(usage.cached_messages, report.ready + report.unacknowledged);
  report.memory_bytes = usage.cached_bytes + backlog_.loaded_bytes() + out_.size() * (sizeof(MessageId) + sizeof(Out));
  report.counters = counters_;
  for (std::size_t lane = 0; lane < backlog_.lanes(); ++lane) {
    if (const cluster::Message* head = backlog_.head_of_lane(lane, master_.committed())) {
      if (!report.oldest_enqueued_at) {
        report.head_timestamp = Properties::of(Envelope::of(head->payload).properties).timestamp;
      }
      const WallTime arrival = clock_.as_wall_time(clock_.arrival_of(*head));
      report.oldest_enqueued_at = std::min(arrival, report.oldest_enqueued_at.value_or(WallTime::max()));
    }
  }
}

}  // namespace warren::server
