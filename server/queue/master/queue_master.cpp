#include "server/queue/master/queue_master.hpp"

#include <algorithm>

#include "base/overloaded.hpp"
#include "base/wire.hpp"
#include "server/catalog/checks.hpp"

namespace warren::server {

QueueMaster::QueueMaster(const MasterParts& parts, QueuePtr queue, cluster::Replica& replica, TakeoverState takeover)
    : parts_(parts),
      context_(parts.context),
      queue_(std::move(queue)),
      advance_(context_.executor, [this] { advance(); }),
      master_(parts.mirroring_context, queue_->id, replica, queue_->placement, queue_->settings.mirroring,
              [this] { advance_.request(); }),
      messages_(context_, parts.gateway, queue_, replica, master_, std::move(takeover.window),
                std::move(takeover.requeues), [this] { advance_.request(); }),
      consumers_(queue_->settings.single_active_consumer ? Consumers::Mode::SingleActive : Consumers::Mode::Shared),
      lost_consumers_(
          context_, [this] { return queue_->durable && messages_.holds_undelivered(); },
          [this] {
            note_stale_ = true;
            advance_.request();
          }),
      expiry_(context_, [this] { advance_.request(); }),
      publishes_(queue_, master_, messages_, consumers_, std::move(takeover.highest)),
      expected_timer_(context_.executor),
      lease_timer_(context_.executor),
      pause_timer_(context_.executor) {
  inherit_note(takeover.note);
}

void QueueMaster::on(LoopAddress from, ToQueue message) {
  advance_.request();
  if (const auto* request = std::get_if<OpenSession>(&message.body)) {
    return open(from, message.origin, message.session, *request);
  }
  LinkSession* session = LinkSessionRef{message.origin, message.session}.in(sessions_);
  if (auto* requests = std::get_if<Requests>(&message.body)) {
    if (!session) {
      context_.transport.send(from, queue_->id, ToLink{message.origin, message.session, {}, {event::Ended{}}});
    } else if (!pause_ && session->state == LinkSession::State::Open) {
      take(*session, *requests);
    }
  } else if (session && session->state == LinkSession::State::Open) {
    drop(message.origin);
  } else if (session) {
    session->state = LinkSession::State::Suspended;
  }
}

void QueueMaster::open(LoopAddress from, cluster::OriginId origin, SessionId id, const OpenSession& request) {
  const auto earlier = sessions_.find(origin);
  if (earlier != sessions_.end() && earlier->second.id() >= id) return;
  if (earlier != sessions_.end()) lose_consumers(earlier->second);
  forget_commands_of(origin);
  note_stale_ = true;
  LinkSession& session = sessions_.insert_or_assign(origin, LinkSession(from, request.boot, origin, id)).first->second;
  session.consumes = !request.consumers.empty() || !request.held.empty() || !request.settles.empty();
  publishes_.on_opened(session);
  if (pause_) return;

  expected_.erase(origin);
  lost_consumers_.on_reopened(origin, !request.consumers.empty());
  session.tell(event::Opened{});
  messages_.set_held(origin, request.held, request.settles);
  session.note_settles(master_.round());
  for (const ConsumerState& consumer : request.consumers) add_consumer(session, consumer, std::nullopt);
}

void QueueMaster::take(LinkSession& session, Requests& requests) {
  if (!requests.settles.empty()) {
    messages_.settle(requests.settles, session.origin());
    session.note_settles(master_.round());
  }
  for (const Grant& grant : requests.grants) consumers_.grant(session.origin(), grant);
  publishes_.take(session, requests, context_.view->level);
  if (requests.command) begin(session, *requests.command);
}

void QueueMaster::drop(cluster::OriginId origin) {
  lose_consumers(sessions_.at(origin));
  forget_commands_of(origin);
  messages_.set_held(origin, {}, {});
  sessions_.erase(origin);
  note_stale_ = true;
}

// The session ends although its consumers have not cancelled.
void QueueMaster::lose_consumers(const LinkSession& session) {
  if (!consumers_.has_any_of(session.origin())) return;
  consumers_.remove_all_of(session.origin());
  lost_consumers_.add(session.origin(), {session.node(), session.boot()});
}

// The origin asks again in its next session. While nothing commits, the old requests would pile up.
void QueueMaster::forget_commands_of(cluster::OriginId origin) {
  const auto is_its = [origin](const auto& waiting) { return waiting.session.origin == origin; };
  commands_.remove_if(is_its);
  syncing_.remove_if(is_its);
}

void QueueMaster::on_queue(QueuePtr queue) {
  queue_ = std::move(queue);
  master_.on_placement(queue_->placement, queue_->settings.mirroring);
  expiry_.on_settings();
  if (pause_ && pause_->until_after && pause_->until_after != queue_->placement.version) resume();
}

void QueueMaster::on_view() {
  master_.on_view();
  note_stale_ = true;  // The feature level may have risen.
  std::erase_if(expected_, [this](const auto& origin) { return !context_.view->reaches(origin.second); });
  for (auto next = sessions_.begin(); next != sessions_.end();) {
    LinkSession& session = next++->second;
    const cluster::MemberView* member = context_.view->find(session.node());
    if (member && member->reachable && member->boot == session.boot()) continue;
    // The origin may be alive and only this node's view behind. Then it must open a new session.
    session.tell(event::Ended{});
    session.flush(context_.transport, queue_->id, {});
    drop(session.origin());
  }
}

// Commands about consumers and deletion act at once. The others wait until the publishes before them have committed, so
// that they see those messages.
void QueueMaster::begin(LinkSession& session, const QueueCommand& command) {
  event::Answered answer{command.id};
  std::visit(Overloaded{
                 [&](const command::Consume& consume) {
                   deliver_what_is_due();
                   add_consumer(session, consume.consumer, command.id);
                 },
                 [&](const command::Cancel& cancel) {
                   if (cancel.in_turn) deliver_what_is_due();
                   consumers_.remove(session.origin(), cancel.consumer);
                   note_stale_ = true;
                   // The last consumer's cancel is answered by the deletion, so that its client finds the queue gone.
                   if (should_delete_itself()) return delete_self();
                   session.tell(answer);
                 },
                 [&](const command::SetOnDemand& set) {
                   consumers_.set_on_demand(session.origin(), set.consumer, set.on_demand);
                   session.tell(answer);
                 },
                 [&](const command::PrepareDelete& prepare) {
                   deliver_what_is_due();
                   prepare_delete(prepare.conditions, answer);
                   session.tell(answer);
                 },
                 [&](const auto&) { commands_.push_back({master_.last(), LinkSessionRef::of(session), command}); },
             },
             command.action);
}

// Deliveries are usually made at the end of the batch. A command that acts at once would overtake those that earlier
// acknowledgements and requeues have made due.
void QueueMaster::deliver_what_is_due() {
  if (consumers_.size() == 0 || !may_deliver()) return;
  publishes_.answer_committed(sessions_);
  deliver(context_.clock.now(context_.executor));
}

// `command` is unset for a consumer that comes back from an earlier session.
void QueueMaster::add_consumer(LinkSession& session, const ConsumerState& consumer, std::optional<CommandId> command) {
  if (consumers_.add(session, session.origin(), consumer)) {
    session.consumes = had_consumers_ = note_stale_ = true;
    expiry_.on_used();
    if (!command) return;
    lost_consumers_.on_new_consumer();
    session.tell(event::Answered{*command});
  } else if (command) {
    const std::string subject = describe(Resource::Queue, queue_->vhost, queue_->name);
    session.tell(event::Answered{*command, Error{ErrorCode::AccessRefused, subject + " in exclusive use"}});
  } else {
    session.tell(event::Cancelled{consumer.id});
  }
}

void QueueMaster::advance() {
  const WallTime now = context_.clock.now(context_.executor);
  publishes_.answer_committed(sessions_);
  // Commands that were accepted before a pause still finish, and a get among them must not return an expired message.
  if ((!pause_ || !commands_.empty()) && may_deliver()) {
    if (!pause_) deliver(now);
    messages_.enforce_limits(now);
    finish_commands(now);
  }
  advance_move();
  answer_synced();
  update_note();
  review_lifecycle();
  for (auto& [origin, session] : sessions_) session.flush(context_.transport, queue_->id, master_.mirrored());

  active_at_ = context_.executor.wall_time();
  if (!std::exchange(changed_, true)) parts_.on_changed(queue_->id);
}

void QueueMaster::advance_move() {
  const bool new_job = queue_->move && (!mover_ || mover_->job() != queue_->move->id);
  if (mover_ && mover_->finished() && (new_job || !queue_->move)) mover_.reset();
  if (new_job && !mover_) {
    mover_ =
        std::make_unique<Mover>(context_, parts_.gateway, queue_, master_, messages_, [this] { advance_.request(); });
  }
  if (mover_) mover_->advance(pause_ || !may_deliver());
}

// Without a lease this node may have been replaced, and another master may be delivering the same messages.
bool QueueMaster::may_deliver() {
  if (!expected_.empty()) return false;
  if (context_.consensus.serving(context_.executor.now())) return true;
  if (!lease_timer_.pending() && (messages_.has_committed() || !commands_.empty())) {
    lease_timer_.start(context_.view->service == cluster::Service::Serving ? 20ms : 1s, [this] { advance_.request(); });
  }
  return false;
}

void QueueMaster::deliver(WallTime now) {
  while (Consumers::Consumer* consumer = consumers_.next()) {
    const cluster::Message* message = messages_.next(now);
    if (!message) break;
    const bool takes_all = consumers_.has_no_rival();
    Delivery delivery = messages_.deliver_one(*message, consumer->session->origin());
    send_to(*consumer, {&delivery, 1});
    if (takes_all && consumer->turn) {
      std::vector<Delivery> run = messages_.deliver_run(consumer->credit(), consumer->session->origin(), now);
      if (!run.empty()) send_to(*consumer, run);
    }
    flush_if_full(*consumer->session);
  }
  consumers_.balance_demand(messages_.has_committed() ? Consumers::Supply::Waiting : Consumers::Supply::Exhausted);
}

void QueueMaster::send_to(Consumers::Consumer& consumer, std::span<Delivery> deliveries) {
  messages_.counters().delivered += deliveries.size();
  consumers_.charge(consumer, cost_of(deliveries));
  consumer.session->deliver(consumer.state.id, deliveries);
}

void QueueMaster::finish_commands(WallTime now) {
  while (!commands_.empty() && commands_.front().after <= master_.committed()) {
    LinkSession* session = commands_.front().session.in(sessions_);
    if (session && !finish(*session, commands_.front().command, now)) return;
    commands_.pop_front();
  }
}

// False if the command must wait for a read from disk.
bool QueueMaster::finish(LinkSession& session, const QueueCommand& command, WallTime now) {
  if (const auto* request = std::get_if<BrowseRequest>(&command.action)) {
    browse(session, command.id, *request);
    return true;
  }
  if (const auto* request = std::get_if<BackupRequest>(&command.action)) {
    back_up(session, command.id, *request);
    return true;
  }
  if (const auto* request = std::get_if<command::SetHold>(&command.action)) {
    messages_.set_hold(request->hold);
    session.tell(event::Answered{.command = command.id, .held = messages_.count_held()});
    return true;
  }

  event::Answered answer{command.id};
  if (std::holds_alternative<command::CountIdleConsumers>(command.action)) {
    answer.counts = {messages_.ready().messages, consumers_.idle_ordinary()};
    session.tell(std::move(answer));
    return true;
  }

  const bool purge = std::holds_alternative<command::Purge>(command.action);
  if (purge || std::holds_alternative<command::SyncSettles>(command.action)) {
    if (purge) answer.counts.ready = messages_.purge();
    syncing_.push_back({master_.sync_settles(), LinkSessionRef::of(session), answer});
    return true;
  }

  if (std::holds_alternative<command::Get>(command.action)) {
    if (const cluster::Message* message = messages_.next(now)) {
      answer.delivery = messages_.deliver_one(*message, session.origin());
      ++messages_.counters().fetched;
      messages_.next(now);  // Expires the messages behind it, so that the count leaves them out.
      if (!std::exchange(session.consumes, true)) note_stale_ = true;
    } else if (messages_.has_committed()) {
      return false;
    }
    advance_.request();  // There is a new head, which may have expired.
  }
  expiry_.on_used();
  answer.counts = {messages_.ready().messages, consumers_.size()};
  if (std::holds_alternative<command::Count>(command.action) && queue_->settings.max_length_bytes &&
      context_.view->level >= feature::careful_moves) {
    answer.counts.ready_bytes = messages_.ready().bytes;
  }
  session.tell(std::move(answer));
  flush_if_full(session);
  return true;
}

void QueueMaster::browse(const LinkSession& session, CommandId command, const BrowseRequest& request) {
  constexpr std::uint64_t most_examined = 4096;
  const auto answer = [this, asker = LinkSessionRef::of(session), command, request](const cluster::Messages& messages,
                                                                                    auto next) {
    BrowsedPage page{.next = next};
    for (const cluster::Message& message : messages) {
      if (!matches_filter(request.filter, message.payload)) continue;
      if (!page.messages.empty() && page.messages.size() >= request.most) {
        page.next = page.messages.back().id;
        break;
      }
      page.messages.push_back(messages_.as_delivery(message));
    }
    if (LinkSession* session = asker.in(sessions_)) {
      session->tell(event::Answered{.command = command, .page = std::move(page)});
      flush_if_full(*session);
    }
    advance_.request();
  };
  messages_.read_ready(request.after, master_.committed(), most_examined, answer, request.priority);
}

void QueueMaster::back_up(const LinkSession& session, CommandId command, const BackupRequest& request) {
  const auto tell = [this, asker = LinkSessionRef::of(session), command](Result<BackupSource::Answer> read) {
    LinkSession* session = asker.in(sessions_);
    if (!session) return;
    if (read) {
      BackupPage page = messages_.as_backup_page(*std::move(read));
      session->tell(event::Answered{
          .command = command, .page = BrowsedPage{std::move(page.messages)}, .backup = std::move(page.progress)});
    } else {
      session->tell(event::Answered{command, read.error()});
    }
    advance_.request();
  };
  messages_.backups().answer(request, master_.committed(), tell);
}

void QueueMaster::flush_if_full(LinkSession& session) {
  if (session.full()) session.flush(context_.transport, queue_->id, master_.mirrored());
}

void QueueMaster::answer_synced() {
  for (; !syncing_.empty() && syncing_.front().round <= master_.synced(); syncing_.pop_front()) {
    if (LinkSession* session = syncing_.front().session.in(sessions_)) session->tell(syncing_.front().answer);
  }
}

void QueueMaster::inherit_note(const std::string& encoded) {
  note_ = SuccessorNote::read(encoded, *queue_);
  if (note_ != SuccessorNote{}) master_.set_successor_note(encoded);
  had_consumers_ = note_.had_consumers;
  expect(note_.consuming);
  for (const auto& [origin, process] : note_.with_consumers) lost_consumers_.add(origin, process);
  if (context_.view->level >= feature::lost_consumers || !had_consumers_) return;

  // A note of level 1 does not say which of these origins have consumers, so any of them may.
  for (const auto& [origin, node] : note_.consuming) {
    if (const cluster::MemberView* member = context_.view->find(node))
      lost_consumers_.add(origin, {node, member->boot});
  }
}

void QueueMaster::update_note() {
  if (!expected_.empty() || !std::exchange(note_stale_, false)) return;
  SuccessorNote note{.had_consumers = had_consumers_, .with_consumers = lost_consumers_.origins()};
  for (const auto& [origin, session] : sessions_) {
    if (session.consumes) note.consuming.emplace(origin, session.node());
    if (consumers_.has_any_of(origin)) note.with_consumers[origin] = {session.node(), session.boot()};
  }
  if (context_.view->level < feature::lost_consumers) {
    for (const auto& [origin, process] : std::exchange(note.with_consumers, {})) {
      note.consuming.emplace(origin, process.node);
    }
  }
  if (note == note_) return;
  note_ = std::move(note);
  master_.set_successor_note(wire::encode(note_, context_.view->level));
}

void QueueMaster::expect(std::map<cluster::OriginId, NodeId> origins) {
  expected_ = std::move(origins);
  std::erase_if(expected_, [this](const auto& origin) { return !context_.view->reaches(origin.second); });
  if (expected_.empty()) return;
  expected_timer_.start(1s, [this] {
    expected_.clear();
    advance_.request();
  });
}

QueueReport QueueMaster::report() {
  QueueReport report{.queue = queue_->id, .epoch = queue_->placement.epoch, .active_at = active_at_};
  messages_.describe(report);
  report.memory_bytes += sizeof *this;
  report.consumers = consumers_.size();
  report.consumers_with_credit = consumers_.with_credit();
  if (const Consumers::Consumer* active = consumers_.single_active();
      active && context_.view->level >= feature::active_consumers) {
    report.active_consumer = ActiveConsumer{{active->session->origin(), active->state.id}, active->state.options.tag};
  }
  report.mirrors = master_.progress();
  return report;
}

QueueReport QueueMaster::report_change() {
  changed_ = false;
  return report();
}

}  // namespace warren::server
