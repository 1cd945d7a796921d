#include "server/queue/link/queue_link.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "server/catalog/checks.hpp"
#include "server/catalog/metadata.hpp"

namespace warren::server {
namespace {

constexpr Duration link_tick = 1s;
constexpr int ticks_before_reopening = 2;
constexpr int ticks_before_giving_up = 30;
constexpr int ticks_before_idle_close = 10;
constexpr int most_unanswered_switches = 4;

}  // namespace

QueueLink::QueueLink(LinkParts& parts, QueueId id, QueuePtr queue)
    : parts_(parts),
      context_(parts.context),
      id_(id),
      queue_(std::move(queue)),
      description_(queue_ ? describe(Resource::Queue, queue_->vhost, queue_->name) : "such queue"),
      flush_(context_.executor, [this] { flush(); }),
      batcher_(context_.executor, flush_),
      tick_(context_.executor) {
  flush_.request();
}

void QueueLink::settle(cluster::MessageId message, Disposition disposition) {
  if (readers_) return readers_->settle(message, disposition);
  const auto held = held_.find(message);
  if (held == held_.end()) return;
  switch (disposition) {
    case Disposition::Acknowledge:
      cluster::add_to(unsent_.settles.acknowledged, message);
      break;
    case Disposition::Requeue:
      // The master takes a batch's settles before its publishes, and a requeue must not take an earlier one's room.
      // While a cancel is unsent, the batch stays whole: see ask().
      if (state_ == State::Open && publishes_.has_unsent() && last_sent_command_ == last_command_) send(std::nullopt);
      cluster::add_to(unsent_.settles.requeued, message);
      restart_if_closing_clients();
      break;
    case Disposition::Reject:
      cluster::add_to(unsent_.settles.rejected, message);
      unsent_rejects_.push_back({message, held->second});
      break;
    case Disposition::Decline:
      cluster::add_to(unsent_declines(), message);
      restart_if_closing_clients();
      break;
  }
  held_.erase(held);
  flush_.request();
}

cluster::IdRanges& QueueLink::unsent_declines() {
  return context_.view->level >= feature::declines ? unsent_.settles.declined : unsent_.settles.requeued;
}

void QueueLink::consume(ClientId client, const ConsumerState& consumer, OnAnswer done) {
  consumers_.emplace(consumer.id, Consumer{client, consumer});
  if (consumer.options.stream) readers().add(client, consumer);
  auto on_answer = [this, id = consumer.id, done = std::move(done)](event::Answered answer) {
    if (answer.error) {
      forget_consumer(id);
    } else if (const auto found = consumers_.find(id); found != consumers_.end()) {
      found->second.attached_in = epoch_;
      if (StreamReader* reader = reader_of(id); reader && answer.started) reader->start(*answer.started);
    }
    done(std::move(answer));
  };
  ask(command::Consume{consumer}, std::move(on_answer), client);
}

StreamReaders& QueueLink::readers() {
  if (readers_) return *readers_;
  const auto sync = [this](const Task& done) {
    ask(command::SyncSettles{}, [done](const event::Answered&) { done(); });
  };
  readers_ =
      std::make_unique<StreamReaders>(parts_, id_, queue_, StreamReaders::Link{[this] { flush_.request(); }, sync});
  return *readers_;
}

void QueueLink::grant(ConsumerId id, Credit credit) {
  if (StreamReader* reader = reader_of(id)) return reader->grant(credit);
  const auto found = consumers_.find(id);
  if (found == consumers_.end()) return;
  Consumer& consumer = found->second;
  for (Credit* sum : {&consumer.state.options.credit, &consumer.unsent_credit}) {
    *sum = {sum->messages + credit.messages, sum->bytes + credit.bytes};
  }
  send_changes(consumer);
}

void QueueLink::set_on_demand(ConsumerId id, bool on_demand) {
  if (StreamReader* reader = reader_of(id)) return reader->set_on_demand(on_demand);
  const auto found = consumers_.find(id);
  if (found == consumers_.end()) return;
  found->second.wants_on_demand = on_demand;
  found->second.switch_unsent = true;
  send_changes(found->second);
}

// A stalled master's link session stays open, so the unanswered set_on_demand requests are limited, or they would pile
// up.
bool QueueLink::can_send_changes(const Consumer& consumer) const {
  return state_ == State::Open && consumer.switches_unanswered < most_unanswered_switches;
}

void QueueLink::send_changes(Consumer& consumer) {
  if (!can_send_changes(consumer)) return;
  const ConsumerId id = consumer.state.id;
  if (const Credit credit = std::exchange(consumer.unsent_credit, {}); credit.messages != 0 || credit.bytes != 0) {
    unsent_.grants.push_back({id, credit});
    flush_.request();
  }
  if (!std::exchange(consumer.switch_unsent, false)) return;

  ++consumer.switches_unanswered;
  const bool on_demand = consumer.wants_on_demand;
  ask(command::SetOnDemand{id, on_demand}, [this, id, on_demand](const event::Answered& answer) {
    const auto found = consumers_.find(id);
    if (found == consumers_.end()) return;
    Consumer& switched = found->second;
    --switched.switches_unanswered;
    if (answer.error) {
      switched.switch_unsent = true;
    } else {
      switched.state.options.on_demand = on_demand;
    }
    send_changes(switched);
  });
}

// Deliveries that crossed the cancel and were declined are back in the queue when it is answered.
void QueueLink::cancel(command::Cancel request, OnAnswer done) {
  const ConsumerId consumer = request.consumer;
  if (readers_) readers_->stop(consumer);
  const auto found = consumers_.find(consumer);
  if (found != consumers_.end() && restart_if_closing_clients()) found->second.attached_in = {};
  ask(request, [this, consumer, done = std::move(done)](const event::Answered& answer) {
    const bool declined = consumers_.contains(consumer) && consumers_.at(consumer).declined;
    forget_consumer(consumer);
    // The master may still have the consumer, so a new session must tell it otherwise.
    if (answer.error) close();
    if (answer.error || !declined) return done({});
    ask(command::SyncSettles{}, [done](const event::Answered&) { done({}); });
  });
}

// A node that is stopping or out of service closes its clients, which then cancel and requeue through no choice of
// their own. That must not delete an auto-delete queue or count towards a delivery limit. So the link starts a new
// session that leaves those consumers and messages out, and the master takes them for lost.
bool QueueLink::restart_if_closing_clients() {
  if (!parts_.is_closing_clients()) return false;
  if (state_ != State::Suspended) close();
  return true;
}

void QueueLink::ask(decltype(QueueCommand::action) action, OnAnswer done, ClientId client) {
  last_command_ = last_command_.next();
  const QueueCommand command{last_command_, std::move(action)};
  commands_.emplace(command.id, PendingCommand{command, std::move(done), context_.executor.now(), client});
  // A cancel waits for the end of the batch, because a closing channel requeues its messages right after it cancels.
  // Both must reach the master together, or the next consumer would be sent later messages first.
  if (state_ == State::Open && !std::holds_alternative<command::Cancel>(command.action)) send_commands();
  flush_.request();
}

void QueueLink::flush() {
  idle_ticks_ = 0;
  if (!tick_.pending()) tick_.start(link_tick, [this] { tick(); });
  if (state_ == State::Open) {
    send_commands();
    // Publishes wait only in order to share a sync, which a queue that is not durable never does.
    const bool publishes_due =
        publishes_.has_unsent() && !(queue_ && queue_->durable && batcher_.should_wait(publishes_));
    const bool has_news =
        publishes_due || !unsent_.settles.empty() || !unsent_.grants.empty() || (readers_ && readers_->has_progress());
    if (has_news || unsent_.rewound) send(std::nullopt);
  } else if (const auto error = permanent_absence()) {
    give_up(*error);
  } else if (state_ == State::Closed && has_master()) {
    open();
  }
}

void QueueLink::send_commands() {
  for (auto next = commands_.upper_bound(last_sent_command_); next != commands_.end(); ++next)
    send(next->second.command);
  last_sent_command_ = last_command_;
}

void QueueLink::send(std::optional<QueueCommand> command) {
  if (!unsent_.settles.empty()) keep_settles();
  if (readers_) unsent_.progress = readers_->take_progress();
  batcher_.on_sent();
  do {
    Requests requests = std::exchange(unsent_, {.answered_through = unsent_.answered_through});
    publishes_.take_unsent(parts_.origin, epoch_, requests);
    if (!publishes_.has_unsent()) requests.command.swap(command);
    send_to_master(std::move(requests));
  } while (publishes_.has_unsent());
}

void QueueLink::send_to_master(decltype(ToQueue::body) body) {
  context_.transport.send(LoopAddress::of(master_, id_), id_, ToQueue{parts_.origin, session_, std::move(body)});
}

// Keeps the settles until the mirrors have them, in case the master fails. Requeues need not be kept: a message that
// the next session does not claim becomes ready anyway.
void QueueLink::keep_settles() {
  settle_count_ = settle_count_.next();
  if (unsent_.settles.acknowledged.empty() && unsent_rejects_.empty()) return;
  sent_settles_.push_back({settle_count_, unsent_.settles.acknowledged, std::exchange(unsent_rejects_, {})});
}

void QueueLink::open() {
  const cluster::Placement& placement = queue_->placement;
  const auto failed_over = [&](const Consumer& consumer) {
    return consumer.state.options.cancel_on_failover && consumer.attached_in && consumer.attached_in != placement.epoch;
  };
  end_consumers(failed_over);

  state_ = State::Opening;
  ticks_in_state_ = 0;
  session_ = parts_.last_session = parts_.last_session.next();
  epoch_ = placement.epoch;
  master_ = placement.master;

  keep_settles();
  SentSettles all{settle_count_ = SettleCount(1)};
  for (const SentSettles& sent : sent_settles_) {
    all.acknowledged.insert(all.acknowledged.end(), sent.acknowledged.begin(), sent.acknowledged.end());
    all.rejected.insert(all.rejected.end(), sent.rejected.begin(), sent.rejected.end());
  }
  OpenSession request{.boot = context_.view->boot, .epoch = epoch_, .held = all.rejected};
  request.settles.acknowledged = all.acknowledged;
  for (const MessageRef& message : all.rejected) cluster::add_to(request.settles.rejected, message.id);
  sent_settles_ = {std::move(all)};

  for (const auto& [id, body_bytes] : held_) request.held.push_back({id, body_bytes});
  for (auto& [id, consumer] : consumers_) {
    consumer.unsent_credit = {};  // The credit in its state already includes this.
    if (consumer.attached_in) request.consumers.push_back(consumer.state);
  }
  unsent_ = {};
  publishes_.rewind();
  send_to_master(std::move(request));
}

void QueueLink::close() {
  state_ = State::Closed;
  flush_.request();
}

bool QueueLink::has_master() const {
  if (!queue_) return false;
  const cluster::MemberView* master = context_.view->find(queue_->placement.master);
  return master && master->reachable && master->boot == queue_->placement.master_boot;
}

// An error if there is no point in waiting for a master: the queue is gone, or has no mirrors and its node is down.
std::optional<Error> QueueLink::permanent_absence() const {
  if (!queue_) return Error{ErrorCode::NotFound, "no " + description_};
  const cluster::Placement& placement = queue_->placement;
  const cluster::MemberView* home = context_.view->find(placement.master);
  const bool down = !home || (!home->reachable && !home->available);
  if (!placement.mirrors.empty() || !down || context_.view->service != cluster::Service::Serving) return std::nullopt;
  return Error{ErrorCode::NotFound,
               fmt::format("home node '{}' of {}{} is down or inaccessible", context_.view->name_of(placement.master),
                           queue_->durable ? "durable " : "", description_)};
}

void QueueLink::give_up(const Error& error) {
  if (!publishes_.empty())
    answer_publishes(publishes_.last(), queue_ ? PublishOutcome::Refused : outcome_after_deletion());
  fail_commands(error, TimePoint::max());
  end_consumers([](const Consumer& consumer) { return static_cast<bool>(consumer.attached_in); });
  if (queue_) return;
  held_.clear();
  unsent_ = {};
}

// A publish that races a deletion is confirmed, as if it had come just before. That cannot be so if the queue was
// deleted on a condition, such as being empty: its master took nothing after the check, so the publish is refused.
PublishOutcome QueueLink::outcome_after_deletion() const {
  const bool on_condition =
      deleted_unseen_ || std::ranges::count(context_.metadata.read()->deleted_on_condition, id_) > 0;
  return on_condition ? PublishOutcome::Refused : PublishOutcome::Committed;
}

// Without this, clients that come and go while the queue has no master would each leave their commands behind.
void QueueLink::drop_useless_commands() {
  for (auto next = commands_.begin(); next != commands_.end();) {
    const PendingCommand& pending = next->second;
    const auto* cancel = std::get_if<command::Cancel>(&pending.command.action);
    const bool already_cancelled = cancel && !consumers_.contains(cancel->consumer);
    if (!already_cancelled && (!pending.client || parts_.client(pending.client))) {
      ++next;
      continue;
    }
    const auto dropped = commands_.extract(next);
    event::Answered answer{dropped.key()};
    if (!already_cancelled) answer.error = Error{ErrorCode::Unavailable, "the client has gone"};
    dropped.mapped().done(std::move(answer));
    next = commands_.upper_bound(dropped.key());
  }
}

void QueueLink::fail_commands(const Error& error, TimePoint asked_before) {
  const CommandId last = last_command_;
  while (!commands_.empty() && commands_.begin()->first <= last && commands_.begin()->second.asked_at < asked_before) {
    const auto failed = commands_.extract(commands_.begin());
    failed.mapped().done({failed.key(), error});
  }
}

void QueueLink::end_consumers(const std::function<bool(const Consumer&)>& which) {
  std::vector<ConsumerId> ended;
  for (const auto& [id, consumer] : consumers_) {
    if (which(consumer)) ended.push_back(id);
  }
  for (const ConsumerId id : ended) on(event::Cancelled{id});
}

void QueueLink::forget_consumer(ConsumerId id) {
  if (readers_) readers_->stop(id);
  if (consumers_.erase(id) > 0) parts_.on_consumer_gone(id);
}

// Runs once a second while the link is waiting for something or is unused. It applies the timeouts, and closes an idle
// link.
void QueueLink::tick() {
  const bool waiting = has_requests();
  const bool in_use = !consumers_.empty() || !held_.empty() || (readers_ && !readers_->empty());
  const bool has_settles = !unsent_.settles.empty() || (state_ != State::Open && !sent_settles_.empty());
  publishes_.release_memory();
  if (!waiting && !in_use &&
      ++idle_ticks_ >= (has_settles && queue_ ? ticks_before_giving_up : ticks_before_idle_close)) {
    if (state_ != State::Closed) send_to_master(CloseSession{});
    return parts_.on_idle(id_);
  }
  if (state_ == State::Open && in_use && !waiting) return;
  tick_.start(link_tick, [this] { tick(); });

  const Error no_master{ErrorCode::Unavailable, description_ + " has had no working master for 30 s"};
  if (!commands_.empty() && state_ == State::Open) {
    const TimePoint oldest = commands_.begin()->second.asked_at;
    // Ending the session makes the master forget the command. Otherwise it could run after its client was told that it
    // failed.
    if (context_.executor.now() - oldest >= ticks_before_giving_up * link_tick) close();
  }
  if (state_ == State::Open) return;
  drop_useless_commands();
  fail_commands(no_master, context_.executor.now() - (ticks_before_giving_up - 1) * link_tick);
  if (++ticks_without_session_ >= ticks_before_giving_up) answer_publishes(publishes_.last(), PublishOutcome::Refused);
  if (state_ != State::Closed && ++ticks_in_state_ >= ticks_before_reopening && has_master()) open();
}

ClientId QueueLink::main_client() const {
  if (!publishes_.empty()) return publishes_.first_client();
  if (!commands_.empty()) return commands_.begin()->second.client;
  return consumers_.empty() ? ClientId() : consumers_.begin()->second.client;
}

bool QueueLink::close_if_moved(QueuePtr queue) {
  const NodeId self = context_.view->self;
  const bool lost_replica = queue_ && queue && queue_->placement.includes(self) && !queue->placement.includes(self);
  if (readers_ && lost_replica) readers_->on_interrupted();
  queue_ = std::move(queue);
  if (!queue_ || queue_->placement.epoch != epoch_) state_ = State::Closed;
  return state_ == State::Closed;
}

void QueueLink::on_catalog_replaced(QueuePtr queue) {
  if (!queue) deleted_unseen_ = true;
  if (close_if_moved(std::move(queue))) reopen();
}

bool QueueLink::close_if_no_master() {
  if (!has_master()) state_ = State::Closed;
  return state_ == State::Closed;
}

bool QueueLink::close_if_served_by(NodeId peer) {
  if (peer == master_) state_ = State::Closed;
  return peer == master_;
}

}  // namespace warren::server
