#include "server/queue/messages/queue_messages.hpp"

#include <algorithm>

#include "server/message/envelope.hpp"

namespace warren::server {
namespace {

using cluster::MessageId;

std::uint64_t minus(std::uint64_t total, std::uint64_t part) { return total - std::min(total, part); }

// Each requeue adds the minimum delay once more, up to the maximum.
Milliseconds retry_delay(const QueueSettings& settings, std::uint32_t deliveries) {
  const Milliseconds step = settings.retry_min.value_or(0ms);
  return std::min<Milliseconds>(step * deliveries, std::max(step, settings.retry_max.value_or(step)));
}

bool counts_deliveries(const Queue& queue) {
  return queue.settings->delivery_limit || queue.settings->retry_min || queue.type == QueueType::Quorum;
}

}  // namespace

QueueMessages::QueueMessages(LoopContext& context, Gateway& gateway, const QueuePtr& queue, cluster::Replica& replica,
                             cluster::Master& master, TakeoverState& takeover, const Task& wake)
    : executor_(context.executor),
      taps_(context.taps),
      clock_(context, queue->placement.epoch),
      queue_(queue),
      replica_(replica),
      master_(master),
      wake_(wake),
      backlog_(replica, context.executor, wake),
      account_(master, executor_.wall_time()),
      backups_(context, replica, queue->placement.epoch),
      forwarder_(context, gateway, queue, replica, account_, backups_, wake),
      window_(std::move(takeover.window)),
      client_state_(std::move(takeover.client_state)),
      last_values_(std::move(takeover.last_values)),
      requeues_(std::move(takeover.requeues)),
      expirable_through_(master.last()),
      expiry_timer_(executor_),
      retry_timer_(executor_),
      trim_timer_(executor_),
      hold_timer_(executor_) {
  if (window_) window_->cap_times_at(clock_.now());
  if (!queue->delays_for.empty()) {
    delayed_ = std::make_unique<DelayedMessages>(executor_, clock_, replica, master, wake);
  } else {
    backlog_.add_all_held();
    account_.inherit(backlog_.size());
    resume_retries();
  }
}

bool QueueMessages::is_duplicate(const cluster::Message& message) {
  return queue_->settings->deduplicate && window_ && window_->has_seen(message, *queue_->settings, clock_.now());
}

void QueueMessages::admit(cluster::Message& message) {
  if (!queue_->settings->deduplicate) return;
  if (!window_ && !DedupWindow::digest_of(message, *queue_->settings)) return;
  if (!window_) window_ = std::make_unique<DedupWindow>();

  // A later persistent repeat will be confirmed and dropped, so this copy must be on disk in its place.
  if (window_->remember(message, *queue_->settings, clock_.now(), true)) message.persistent = true;
}

void QueueMessages::drop_duplicate() {
  account_.receive(1);
  account_.turn_away({ExitCause::Duplicate});
}

void QueueMessages::drop_refused(const cluster::Message& message) {
  account_.receive(1);
  if (queue_->settings->overflow == Overflow::RejectPublishDlx) return forwarder_.send_refused(message.payload);
  account_.turn_away({ExitCause::Refused});
}

void QueueMessages::backdate(cluster::Message& message, Milliseconds age) {
  message.enqueued_at = clock_.now() - std::clamp(age, Milliseconds(0), longest_period);
  restored_under_ = length_limits();
}

void QueueMessages::set_hold(Hold hold) {
  if (hold == Hold::Renew) return hold_timer_.start(backup_lease, wake_);
  hold_timer_.cancel();
  wake_();
}

MessageTotals QueueMessages::append(cluster::Messages messages) {
  const WallTime now = clock_.now();
  const std::uint8_t top_priority = std::min<std::uint8_t>(queue_->settings->max_priority, marker_priority - 1);
  MessageTotals totals{messages.size(), 0};
  if (restored_under_ && messages.back().enqueued_at == WallTime{}) restored_under_.reset();
  for (cluster::Message& message : messages) {
    if (message.enqueued_at == WallTime{}) message.enqueued_at = now;
    message.priority = std::min(message.priority, top_priority);
    totals.bytes += message.body_bytes;
  }
  taps_.offer_enqueued(queue_->id, messages);
  if (delayed_) {
    delayed_->add(messages, master_.next_id());
  } else {
    backlog_.add(messages, master_.next_id());
  }
  if (last_values_) {
    cluster::MessageId id = master_.next_id();
    for (const cluster::Message& message : messages) last_values_->add(std::exchange(id, id.next()), message.payload);
  }
  if (window_) window_->add_marker(messages, master_.next_id());
  master_.append(std::move(messages));
  uncommitted_.messages += totals.messages;
  uncommitted_.bytes += totals.bytes;
  counters_.published += totals.messages;
  account_.receive(totals.messages);
  return totals;
}

void QueueMessages::on_committed(MessageTotals totals) {
  uncommitted_.messages -= totals.messages;
  uncommitted_.bytes -= totals.bytes;
}

void QueueMessages::remove_superseded() {
  const MessageId committed = master_.committed();
  if (last_values_) {
    const cluster::IdRanges replaced = last_values_->take_replaced(committed, replica_.held());
    if (!replaced.empty()) remove_held(replaced, ExitCause::Duplicate);
  }
  if (client_state_) {
    const cluster::IdRanges acknowledged = client_state_->take_acknowledged(committed);
    if (!acknowledged.empty()) remove_held(acknowledged, ExitCause::Acknowledged);
    client_state_->remove_obsolete(master_);
  }
}

void QueueMessages::write_client_state(const ClientStateRecord& record) {
  if (!client_state_) client_state_ = std::make_unique<ClientState>();
  client_state_->write(master_, record, clock_.now());
}

const cluster::Message* QueueMessages::next(WallTime now) {
  // As in RabbitMQ, a message that is requeued into a full queue is dropped before it can be delivered again. That
  // waits while there are newly committed messages, because those that consumers take at once must not count towards
  // the length.
  if (std::exchange(must_trim_first_, false) && master_.committed() <= expirable_through_ &&
      queue_->settings->overflow == Overflow::DropHead) {
    trim();
  }
  if (retries_.size() >= most_retries) return nullptr;
  while (!is_shedding()) {
    const cluster::Message* head = backlog_.head(master_.committed());
    if (!head || !has_expired(*head, now)) return head;
    dead_letter_ready(*head, DeathReason::Expired);
  }
  return nullptr;
}

Delivery QueueMessages::as_delivery(const cluster::Message& message) const {
  Delivery delivery{.id = message.id, .body_bytes = message.body_bytes, .payload = message.payload};
  delivery.redelivered = message.resent || message.id <= queue_->placement.redelivered_through ||
                         (!requeued_.empty() && requeued_.contains(message.id));
  if (delivery.redelivered) delivery.delivery_count = requeues_.deliveries_of(message.id);
  return delivery;
}

Delivery QueueMessages::deliver_one(const cluster::Message& message, cluster::OriginId holder) {
  Delivery delivery = as_delivery(message);
  if (delivery.redelivered) ++counters_.redelivered;
  mark_unacked({delivery.id, delivery.body_bytes}, holder);
  delivered_through_ = std::max(delivered_through_, delivery.id);
  return delivery;
}

std::vector<Delivery> QueueMessages::deliver_run(Credit credit, cluster::OriginId holder, WallTime now) {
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
    unacked_.emplace(id, Unacked{holder, delivery.body_bytes, run.priority});
    unacked_bytes_ += delivery.body_bytes;
  }
  run.ids.count = deliveries.size();
  backlog_.remove_run(run);
  if (!deliveries.empty()) delivered_through_ = std::max(delivered_through_, deliveries.back().id);
  return deliveries;
}

void QueueMessages::mark_unacked(MessageRef message, cluster::OriginId holder) {
  const auto priority = backlog_.remove(message.id);
  if (!priority) return;
  unacked_.emplace(message.id, Unacked{holder, message.body_bytes, *priority});
  unacked_bytes_ += message.body_bytes;
}

void QueueMessages::reserve(const cluster::Message& message) { mark_unacked({message.id, message.body_bytes}, {}); }

void QueueMessages::put_back(MessageId id) {
  if (const auto message = take_unacked(id, {})) backlog_.put_back(id, message->priority);
}

void QueueMessages::enforce_limits(WallTime now) {
  expirable_through_ = std::max(expirable_through_, master_.committed());
  if (is_on_hold()) return forwarder_.send();
  if (queue_->settings->overflow == Overflow::DropHead) trim();
  expire(now);
  if (!is_shedding()) shed_ = 0;
  if (window_) window_->remove_obsolete(master_, *queue_->settings, now);
  requeues_.remove_obsolete(master_);
  if (delayed_) delayed_->release(forwarder_, now);
  forwarder_.send();
}

std::optional<WallTime> QueueMessages::expiry_of(const cluster::Message& message) const {
  std::optional<Milliseconds> ttl = Envelope::of(message.payload).expiration;
  if (const auto& queue_ttl = queue_->settings->message_ttl; queue_ttl && (!ttl || *queue_ttl < *ttl)) ttl = queue_ttl;
  if (!ttl) return std::nullopt;
  return clock_.arrival_of(message) + *ttl;
}

// A message can expire only once consumers have had a chance to take it. Otherwise one with a TTL of zero would always
// expire while it was being committed.
bool QueueMessages::has_expired(const cluster::Message& message, WallTime now) const {
  return message.id <= expirable_through_ && expiry_of(message).value_or(WallTime::max()) <= now;
}

// As in RabbitMQ, a message expires only once it is at the head of its priority.
void QueueMessages::expire(WallTime now) {
  WallTime soonest = WallTime::max();
  for (std::size_t level = 0; level < backlog_.levels(); ++level) {
    while (const cluster::Message* head = backlog_.head_of_level(level, master_.committed())) {
      if (is_shedding()) return;
      const WallTime expiry = expiry_of(*head).value_or(WallTime::max());
      if (expiry > now) {
        soonest = std::min(soonest, expiry);
        break;
      }
      dead_letter_ready(*head, DeathReason::Expired);
    }
  }
  if (soonest >= next_expiry_.value_or(WallTime::max())) return;
  next_expiry_ = soonest;
  // The clock can step at feature level 1, where it is the wall clock. Checking each minute bounds how late that makes
  // an expiry.
  expiry_timer_.start(std::min<Milliseconds>(soonest - now, 1min), [this] {
    next_expiry_.reset();
    wake_();
  });
}

void QueueMessages::trim() {
  const QueueSettings& settings = *queue_->settings;
  if ((!settings.max_length && !settings.max_length_bytes) || restored_under_ == length_limits() || is_shedding())
    return;

  MessageTotals totals = ready();
  const std::uint64_t most_messages = settings.max_length.value_or(totals.messages);
  std::uint64_t most_bytes = settings.max_length_bytes.value_or(totals.bytes);
  if (totals.bytes > most_bytes && !replica_.body_bytes_exact()) {
    most_bytes = totals.bytes;
    trim_timer_.start(5ms, wake_);
  }
  while (totals.messages > most_messages || totals.bytes > most_bytes) {
    const cluster::Message* head = backlog_.head(master_.committed());
    if (!head || is_shedding()) return;
    totals = {totals.messages - 1, minus(totals.bytes, head->body_bytes)};
    dead_letter_ready(*head, DeathReason::MaxLength);
  }
}

void QueueMessages::dead_letter_ready(const cluster::Message& message, DeathReason reason) {
  const MessageRef dead{message.id, message.body_bytes};
  backlog_.remove(dead.id);
  dead_letter(dead, reason);
  if (++shed_ < most_shed_at_once) return;
  trim_timer_.start({}, [this] {
    shed_ = 0;
    must_trim_first_ = true;
    wake_();
  });
}

void QueueMessages::dead_letter(MessageRef message, DeathReason reason) {
  forget(message.id);
  forwarder_.add(message, reason);
}

void QueueMessages::settle(const Settles& settles, cluster::OriginId holder) {
  remove_held(settles.acknowledged, ExitCause::Acknowledged);
  cluster::for_each_id(settles.requeued, [&](MessageId id) {
    if (const auto message = take_unacked(id, holder)) requeue(id, *message);
  });
  cluster::for_each_id(settles.declined, [&](MessageId id) {
    if (const auto message = take_unacked(id, holder)) make_ready_again(id, *message);
  });
  cluster::for_each_id(settles.rejected, [&](MessageId id) {
    if (const auto message = take_unacked(id, holder)) dead_letter({id, message->body_bytes}, DeathReason::Rejected);
  });
  if (!settles.requeued.empty()) requeues_.write(master_, clock_.now());
  if (!settles.rejected.empty()) forwarder_.send();
}

// An acknowledgement counts no matter who holds the message now, because its sender may have received the message from
// an earlier master.
void QueueMessages::remove_held(const cluster::IdRanges& ids, ExitCause cause) {
  cluster::IdRanges settled;
  const std::uint64_t unacked_bytes_before = unacked_bytes_;
  bool sizes_known = true;
  cluster::for_each_id(ids, [&](MessageId id) {
    if (const auto out = unacked_.find(id); out != unacked_.end()) {
      unacked_bytes_ -= out->second.body_bytes;
      unacked_.erase(out);
    } else if (backlog_.remove(id)) {
      sizes_known = false;
    } else {
      return;
    }
    forget(id);
    cluster::add_to(settled, id);
  });
  account_.remove(std::move(settled), {cause},
                  sizes_known ? std::optional(unacked_bytes_before - unacked_bytes_) : std::nullopt);
}

std::optional<QueueMessages::Unacked> QueueMessages::take_unacked(MessageId id, cluster::OriginId holder) {
  const auto found = unacked_.find(id);
  if (found == unacked_.end() || found->second.holder != holder) return std::nullopt;
  const Unacked message = found->second;
  unacked_bytes_ -= message.body_bytes;
  unacked_.erase(found);
  return message;
}

void QueueMessages::requeue(MessageId id, const Unacked& message) {
  if (!counts_deliveries(*queue_)) return make_ready_again(id, message);

  const QueueSettings& settings = *queue_->settings;
  requeued_.insert(id);
  must_trim_first_ = true;
  const std::uint32_t deliveries = requeues_.deliveries_of(id) + 1;
  if (settings.delivery_limit && deliveries > *settings.delivery_limit) {
    return dead_letter({id, message.body_bytes}, DeathReason::DeliveryLimit);
  }
  const Milliseconds span = retry_delay(settings, deliveries);
  requeues_.add({id, message.body_bytes, deliveries, span > 0ms ? clock_.now() + span : WallTime{}});
  delay(id, message, span);
}

void QueueMessages::make_ready_again(MessageId id, const Unacked& message) {
  requeued_.insert(id);
  must_trim_first_ = true;
  backlog_.put_back(id, message.priority);
}

void QueueMessages::delay(MessageId id, const Unacked& message, Milliseconds span) {
  if (span <= 0ms) return backlog_.put_back(id, message.priority);
  const auto delayed = retries_.emplace(executor_.now() + span, Retry{id, message});
  retry_bytes_ += message.body_bytes;
  if (delayed == retries_.begin()) retry_timer_.start_at(delayed->first, [this] { release_retries(); });
}

void QueueMessages::resume_retries() {
  const WallTime now = clock_.now();
  for (const RequeueRecord& entry : requeues_.latest()) {
    requeued_.insert(entry.id);
    if (const auto priority = backlog_.remove(entry.id)) {
      const Milliseconds left = std::min(entry.ready_at - now, retry_delay(*queue_->settings, entry.deliveries));
      delay(entry.id, {{}, entry.body_bytes, *priority}, left);
    }
  }
}

void QueueMessages::release_retries() {
  const auto later = retries_.upper_bound(executor_.now());
  for (auto due = retries_.begin(); due != later; due = retries_.erase(due)) {
    backlog_.put_back(due->second.id, due->second.message.priority);
    retry_bytes_ -= due->second.message.body_bytes;
  }
  if (!retries_.empty()) retry_timer_.start_at(later->first, [this] { release_retries(); });
  wake_();
}

void QueueMessages::set_held(cluster::OriginId holder, const std::vector<MessageRef>& held, const Settles& settles) {
  cluster::IdSet kept;
  for (const MessageRef& message : held) {
    kept.insert(message.id);
    mark_unacked(message, holder);
    delivered_through_ = std::max(delivered_through_, message.id);
  }
  settle(settles, holder);

  cluster::IdSet abandoned;
  for (const auto& [id, message] : unacked_) {
    if (message.holder == holder && !kept.contains(id)) abandoned.insert(id);
  }
  cluster::for_each_id(abandoned.ranges(), [&](MessageId id) { make_ready_again(id, *take_unacked(id, holder)); });
}

std::uint64_t QueueMessages::purge() {
  cluster::IdSet purged = backlog_.remove_through(master_.committed());
  for (const auto& [due, delayed] : std::exchange(retries_, {})) purged.insert(delayed.id);
  retry_bytes_ = 0;
  requeued_.erase(purged);
  requeues_.forget(purged);
  account_.remove(purged, {ExitCause::Purged});
  return purged.size();
}

void QueueMessages::forget(MessageId id) {
  if (!requeued_.empty() && requeued_.erase(id)) requeues_.forget(id);
}

bool QueueMessages::owes_dead_letters() const {
  if (!forwarder_.idle() || is_shedding()) return true;

  // Whether a message has expired is known only once it is committed and has been read.
  return queue_->settings->dead_letter_exchange && (master_.committed() < master_.last() || backlog_.loading());
}

MessageTotals QueueMessages::ready_and_uncommitted() const {
  if (backlog_.size() == 0) return {};
  return {backlog_.size(), minus(replica_.body_bytes(), unacked_bytes_ + retry_bytes_ + forwarder_.body_bytes())};
}

MessageTotals QueueMessages::ready() const {
  const MessageTotals all = ready_and_uncommitted();
  return {minus(all.messages, uncommitted_.messages), minus(all.bytes, uncommitted_.bytes)};
}

}  // namespace warren::server
