#include "server/queue/forwarding/forwarder.hpp"

#include <algorithm>

#include "base/check.hpp"
#include "server/catalog/metadata.hpp"
#include "server/catalog/route.hpp"
#include "server/queue/forwarding/move_rules.hpp"

namespace warren::server {
namespace {

constexpr std::size_t most_outgoing = 2048;
constexpr std::size_t most_outgoing_bytes = 1 << 20;
constexpr std::size_t further_copy_bytes = 64;  // So that messages with many targets go fewer at a time.
constexpr std::size_t most_unstored_bytes = 16 << 20;
constexpr std::size_t unstored_overhead_bytes = 512;
constexpr Duration refusal_retry_delay = 250ms;
constexpr Duration catalog_retry_delay = 25ms;

ExitCause exit_cause_of(const Forwarder::Cause& cause) {
  const auto* reason = std::get_if<DeathReason>(&cause);
  if (!reason) return ExitCause::Due;
  switch (*reason) {
    case DeathReason::Rejected:
      return ExitCause::Rejected;
    case DeathReason::Expired:
      return ExitCause::Expired;
    case DeathReason::MaxLength:
      return ExitCause::OverLimit;
    case DeathReason::DeliveryLimit:
      break;
  }
  return ExitCause::DeliveryLimit;
}

}  // namespace

Forwarder::Forwarder(LoopContext& context, Gateway& gateway, const QueuePtr& queue, cluster::Replica& replica,
                     AccountKeeper& account, BackupSource& backups, Task on_progress)
    : context_(context),
      gateway_(gateway),
      queue_(queue),
      replica_(replica),
      account_(account),
      backups_(backups),
      on_progress_(std::move(on_progress)),
      client_(gateway.attach(*this)),
      retry_(context.executor),
      catalog_retry_(context.executor) {}

Forwarder::~Forwarder() { gateway_.detach(client_); }

void Forwarder::add(MessageRef message, Cause cause) {
  ++stored_messages_;
  body_bytes_ += message.body_bytes;
  highest_added_ = std::max(highest_added_, message.id);
  if (cause != Cause(Due{}) && !queue_->settings->dead_letter_exchange) {
    finish(message, {exit_cause_of(cause)});
  } else if (!waiting_.empty() && waiting_.back().cause == cause && waiting_.back().ids.last().next() == message.id) {
    ++waiting_.back().ids.count;
  } else {
    waiting_.push_back({{message.id, 1}, cause});
  }
}

// While a change of policy is applied in steps, a target may still have its old limits, or not exist yet.
bool Forwarder::waits_for_catalog() {
  if (waiting_.empty() || waiting_.front().cause == Cause(Due{})) return false;
  if (!context_.metadata.read()->unfinished.contains(queue_->vhost)) return false;
  if (!catalog_retry_.pending()) catalog_retry_.start(catalog_retry_delay, on_progress_);
  return true;
}

void Forwarder::send() {
  if (waits_for_catalog()) return remove_finished();
  while (!waiting_.empty() && !reading_ && outgoing_.size() < most_outgoing && outgoing_bytes_ < most_outgoing_bytes) {
    const cluster::MessageId next = waiting_.front().ids.first;
    if (const auto early = read_ahead_.extract(next)) {
      read_ahead_bytes_ -= early.mapped().payload.size();
      forward(early.mapped());
    } else if (const cluster::Message* message = replica_.cached(next)) {
      forward(*message);
    } else {
      reading_ = true;
      replica_.read(next_to_read(), most_outgoing_bytes,
                    lifetime_.guard([this](cluster::Messages messages) { on_read(std::move(messages)); }));
    }
  }
  remove_finished();
}

// Delays that differ put messages in line in no order of their ids, while a read goes by ascending ids and may stop
// early. So this names the first in line, and those of the next ones that have higher ids.
cluster::IdRanges Forwarder::next_to_read() const {
  const cluster::MessageId first = waiting_.front().ids.first;
  const bool may_read_ahead = read_ahead_bytes_ < most_outgoing_bytes;
  cluster::IdSet ids;
  std::uint64_t room = most_outgoing;
  for (const Run& run : waiting_) {
    const cluster::IdRange some{run.ids.first, std::min(run.ids.count, room)};
    if (some.first >= first) ids.insert(some);
    room -= some.count;
    if (room == 0 || !may_read_ahead) break;
  }
  for (auto early = read_ahead_.lower_bound(first); early != read_ahead_.end(); ++early) ids.erase(early->first);
  return ids.ranges();
}

// If the read skipped the first in line, that one is damaged, and this master is about to be replaced because of it.
void Forwarder::on_read(cluster::Messages messages) {
  reading_ = false;
  const bool may_send = !waits_for_catalog();
  for (cluster::Message& message : messages) {
    if (may_send && !waiting_.empty() && message.id == waiting_.front().ids.first) {
      forward(message);
    } else {
      read_ahead_bytes_ += message.payload.size();
      read_ahead_.emplace(message.id, std::move(message));
    }
  }
  remove_finished();
  on_progress_();
}

// The message is the first in line.
void Forwarder::forward(const cluster::Message& message) {
  Run& run = waiting_.front();
  Publication publication;
  const Cause cause = run.cause;
  const auto* reason = std::get_if<DeathReason>(&cause);
  const std::vector<QueueId> targets =
      reason ? route_dead_letter(message.payload, *reason, publication) : route_delayed(message, publication);
  run.ids.first = run.ids.first.next();
  if (--run.ids.count == 0) waiting_.pop_front();
  if (targets.empty()) return finish({message.id, message.body_bytes}, {exit_cause_of(cause)});

  // An earlier master may have sent it already.
  publication.maybe_repeated = message.resent || message.id <= queue_->placement.redelivered_through;
  const std::size_t bytes = publication.payload.size() + (targets.size() - 1) * further_copy_bytes;
  outgoing_bytes_ += bytes;
  const auto outgoing =
      outgoing_.insert(outgoing_.end(), {message, cause, std::move(publication), targets.size(), bytes});
  for (const QueueId target : targets) publish({outgoing, target}, outgoing->publication);
}

void Forwarder::send_refused(const Bytes& payload) {
  Publication publication;
  std::vector<QueueId> targets;
  if (unstored_bytes_ < most_unstored_bytes) targets = route_dead_letter(payload, DeathReason::MaxLength, publication);
  std::erase(targets, queue_->id);
  if (targets.empty()) return account_.turn_away({ExitCause::Refused});

  for (const QueueId target : targets) gateway_.publish(client_, target, publication, ++last_token_);
  const Unstored unstored{targets.size() * (payload.size() + unstored_overhead_bytes), targets.size()};
  unstored_.emplace(last_token_, unstored);
  unstored_bytes_ += unstored.bytes;
}

std::vector<QueueId> Forwarder::route_dead_letter(const Bytes& payload, DeathReason reason,
                                                  Publication& publication) const {
  const QueueSettings& settings = *queue_->settings;
  if (!settings.dead_letter_exchange) return {};
  DeadLetter letter = make_dead_letter(payload, {reason, queue_->name, context_.executor.wall_time(),
                                                 *settings.dead_letter_exchange, settings.dead_letter_routing_key});
  publication = std::move(letter.publication);
  publication.sender = Sender::Forwarder;
  context_.taps.offer_routed(queue_->vhost, publication.payload, RouteLength::SeveralExchanges);

  const std::vector<std::string_view> keys(letter.routing_keys.begin(), letter.routing_keys.end());
  Routable routable(keys, Envelope::of(publication.payload).properties);
  std::vector<QueueId> targets;
  const CatalogGuard catalog = context_.metadata.read();
  if (route(*catalog, queue_->vhost, *settings.dead_letter_exchange, routable, targets).is_live) {
    gateway_.publish_live(queue_->vhost, publication.payload);
  }
  std::erase_if(targets,
                [&](QueueId target) { return std::ranges::count(letter.cycle, catalog->queue(target)->name) > 0; });
  return targets;
}

// The x-delay header is negated, as RabbitMQ's plugin does. The exchange then routes the message by its bindings
// instead of delaying it again.
std::vector<QueueId> Forwarder::route_delayed(const cluster::Message& message, Publication& publication) const {
  const Milliseconds delay = delay_of(headers_of(message.payload)).value_or(0ms);
  FieldValue negated = FieldValue::integer(-delay.count());
  if (delay.count() <= INT32_MAX) negated.type = 'I';  // Some clients read a 64-bit integer as unsigned.
  publication = republished(message, with_header(message.payload, "x-delay", negated));
  const Envelope envelope = Envelope::of(publication.payload);
  Routable routable({&envelope.routing_key, 1}, envelope.properties);
  std::vector<QueueId> targets;
  if (route(*context_.metadata.read(), queue_->vhost, queue_->delays_for, routable, targets).is_live) {
    gateway_.publish_live(queue_->vhost, publication.payload);
  }
  return targets;
}

void Forwarder::publish(const Copy& copy, Publication publication) {
  copies_.emplace(++last_token_, copy);
  gateway_.publish(client_, copy.target, std::move(publication), last_token_);
}

// A target with reject-publish-dlx dead-lettered this message when it refused it, so a consumer may have seen it
// already.
void Forwarder::publish_again(const Copy& copy) {
  Publication publication = copy.message->publication;
  const QueuePtr target = context_.metadata.read()->queue(copy.target);
  if (target && target->settings->overflow == Overflow::RejectPublishDlx) {
    publication.maybe_repeated = true;
    publication.sender = Sender::Forwarder;
  }
  publish(copy, std::move(publication));
}

void Forwarder::on_published(std::span<const std::uint64_t> tokens, PublishOutcome outcome) {
  for (const std::uint64_t token : tokens) {
    const auto answered = copies_.extract(token);
    if (!answered) {
      end_unstored_copy(token, outcome);
      continue;
    }
    const Copy& copy = answered.mapped();
    // A publish to a queue that has been deleted meanwhile is confirmed too, although nothing took it.
    const bool exists = context_.metadata.read()->queues.contains(copy.target);
    if (exists && outcome != PublishOutcome::Refused) copy.message->taken = true;
    if (exists && outcome == PublishOutcome::Refused) {
      refused_.push_back(copy);
    } else {
      end_copy(copy);
    }
  }
  if (!refused_.empty() && !retry_.pending()) {
    retry_.start(refusal_retry_delay, [this] {
      for (const Copy& copy : std::exchange(refused_, {})) publish_again(copy);
    });
  }
  remove_finished();
  on_progress_();
}

// If every target was deleted before it took the message, the message is routed again, as if it had come later.
void Forwarder::end_copy(const Copy& copy) {
  Outgoing& outgoing = *copy.message;
  if (--outgoing.targets_left > 0) return;
  if (outgoing.taken) {
    backups_.on_forwarded(outgoing.source);
    finish({outgoing.source.id, outgoing.source.body_bytes},
           {.cause = exit_cause_of(outgoing.cause), .forwarded = true});
  } else {
    waiting_.push_back({{outgoing.source.id, 1}, outgoing.cause});
  }
  outgoing_bytes_ -= outgoing.bytes;
  outgoing_.erase(copy.message);
}

// Nothing holds a refused publish, so a target that refuses it too is not asked again.
void Forwarder::end_unstored_copy(std::uint64_t token, PublishOutcome outcome) {
  const auto found = unstored_.lower_bound(token);
  WARREN_CHECK(found != unstored_.end(), "each publish is answered once");
  Unstored& unstored = found->second;
  if (outcome == PublishOutcome::Committed) unstored.taken = true;
  if (--unstored.targets_left > 0) return;
  account_.turn_away({.cause = ExitCause::Refused, .forwarded = unstored.taken});
  unstored_bytes_ -= unstored.bytes;
  unstored_.erase(found);
}

void Forwarder::finish(MessageRef source, QueueExit exit) {
  if (exit != finished_exit_) remove_finished();
  finished_exit_ = exit;
  ++finished_messages_;
  finished_bytes_ += source.body_bytes;
  cluster::add_to(finished_, source.id);
}

void Forwarder::remove_finished() {
  if (finished_.empty()) return;
  stored_messages_ -= std::exchange(finished_messages_, 0);
  body_bytes_ -= std::min(body_bytes_, finished_bytes_);
  account_.remove(std::exchange(finished_, {}), finished_exit_, std::exchange(finished_bytes_, 0));
}

}  // namespace warren::server
