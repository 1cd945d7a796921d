#include "server/queue/master/queue_master.hpp"

#include <algorithm>

#include "base/overloaded.hpp"
#include "base/wire.hpp"
#include "server/catalog/checks.hpp"
#include "server/queue/master/work_queue.hpp"
#include "server/queue/stream/stream_queue.hpp"

namespace warren::server {
namespace {

std::unique_ptr<QueueKind> make_kind(const KindParts& parts, TakeoverState& takeover) {
  if (parts.queue->type == QueueType::Stream) return std::make_unique<StreamQueue>(parts, std::move(takeover.stream));
  return std::make_unique<WorkQueue>(parts, takeover);
}

}  // namespace

QueueMaster::QueueMaster(const MasterParts& parts, QueuePtr queue, cluster::Replica& replica, TakeoverState takeover)
    : parts_(parts),
      context_(parts.context),
      queue_(std::move(queue)),
      advance_(context_.executor, [this] { advance(); }),
      master_(parts.mirroring_context, queue_->id, replica, queue_->placement, queue_->settings->mirroring,
              [this] { advance_.request(); }),
      consumers_(queue_->settings->single_active_consumer ? Consumers::Mode::SingleActive : Consumers::Mode::Shared),
      lost_consumers_(
          context_, [this] { return queue_->durable && kind_->holds_undelivered(); },
          [this] {
            note_stale_ = true;
            advance_.request();
          }),
      expiry_(context_, [this] { advance_.request(); }),
      answers_(master_, std::move(takeover.highest)),
      kind_(make_kind({context_, parts.gateway, queue_, replica, master_, sessions_, consumers_, answers_,
                       [this] { advance_.request(); }},
                      takeover)),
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
  answers_.on_opened(session);
  if (pause_) return;

  expected_.erase(origin);
  lost_consumers_.on_reopened(origin, !request.consumers.empty());
  session.tell(event::Opened{});
  kind_->set_held(origin, request.held, request.settles);
  session.note_settles(master_.round());
  for (const ConsumerState& consumer : request.consumers) add_consumer(session, consumer, std::nullopt);
}

void QueueMaster::take(LinkSession& session, Requests& requests) {
  kind_->take(session, requests);
  if (requests.command) begin(session, *requests.command);
}

void QueueMaster::drop(cluster::OriginId origin) {
  lose_consumers(sessions_.at(origin));
  forget_commands_of(origin);
  kind_->set_held(origin, {}, {});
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
  master_.on_placement(queue_->placement, queue_->settings->mirroring);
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
                 [&](const ClientStateRecord& record) { write_client_state(session, command.id, record); },
                 [&](const auto&) { commands_.push_back({master_.last(), LinkSessionRef::of(session), command}); },
             },
             command.action);
}

// The record is appended at once, and the command is answered in its turn.
void QueueMaster::write_client_state(LinkSession& session, CommandId command, const ClientStateRecord& record) {
  if (const Result<> kept = kind_->keep_client_state(session.origin(), record); !kept) {
    return session.tell(event::Answered{command, kept.error()});
  }
  commands_.push_back({master_.last(), LinkSessionRef::of(session), {command, ClientStateRecord{}}});
}

// Deliveries are usually made at the end of the batch. A command that acts at once would overtake those that earlier
// acknowledgements and requeues have made due.
void QueueMaster::deliver_what_is_due() {
  if (consumers_.size() == 0 || !may_deliver()) return;
  kind_->on_committed(answers_.send_due(sessions_));
  kind_->deliver(context_.clock.now(context_.executor));
}

// `command` is unset for a consumer that comes back from an earlier session.
void QueueMaster::add_consumer(LinkSession& session, const ConsumerState& consumer, std::optional<CommandId> command) {
  if (!consumers_.add(session, session.origin(), consumer)) {
    if (!command) return session.tell(event::Cancelled{consumer.id});
    const std::string subject = describe(Resource::Queue, queue_->vhost, queue_->name);
    return session.tell(event::Answered{*command, Error{ErrorCode::AccessRefused, subject + " in exclusive use"}});
  }
  session.consumes = had_consumers_ = note_stale_ = true;
  expiry_.on_used();
  if (!command) return;

  event::Answered answer{*command};
  kind_->on_new_consumer(consumer.options, answer);
  answer.error ? consumers_.remove(session.origin(), consumer.id) : lost_consumers_.on_new_consumer();
  session.tell(std::move(answer));
}

void QueueMaster::advance() {
  const WallTime now = context_.clock.now(context_.executor);
  kind_->on_committed(answers_.send_due(sessions_));
  // Commands that were accepted before a pause still finish, and a get among them must not return an expired message.
  const bool acts = (!pause_ || !commands_.empty()) && may_deliver();
  if (acts) {
    if (!pause_) kind_->deliver(now);
    kind_->enforce_limits(now);
    finish_commands(now);
  }
  kind_->advance_move(pause_ || !acts);
  answer_synced();
  update_note();
  review_lifecycle();
  for (auto& [origin, session] : sessions_) session.flush(context_.transport, queue_->id, master_.mirrored());

  active_at_ = context_.executor.wall_time();
  if (!std::exchange(changed_, true)) parts_.on_changed(queue_->id);
}

// Without a lease this node may have been replaced, and another master may be delivering the same messages.
bool QueueMaster::may_deliver() {
  if (!expected_.empty()) return false;
  if (context_.consensus.serving(context_.executor.now())) return true;
  if (!lease_timer_.pending() && (kind_->has_deliverable() || !commands_.empty())) {
    lease_timer_.start(context_.view->service == cluster::Service::Serving ? 20ms : 1s, [this] { advance_.request(); });
  }
  return false;
}

void QueueMaster::finish_commands(WallTime now) {
  while (!commands_.empty() && commands_.front().after <= master_.committed() && kind_->takes_commands()) {
    LinkSession* session = commands_.front().session.in(sessions_);
    if (session && !finish(*session, commands_.front().command, now)) return;
    commands_.pop_front();
  }
}

// False if the command must wait, as for a read from disk.
bool QueueMaster::finish(LinkSession& session, const QueueCommand& command, WallTime now) {
  if (const auto* request = std::get_if<BrowseRequest>(&command.action)) {
    browse(session, command.id, *request);
    return true;
  }
  if (const auto* request = std::get_if<BackupRequest>(&command.action)) {
    back_up(session, command.id, *request);
    return true;
  }

  event::Answered answer{command.id};
  const QueueKind::Answer when = kind_->carry_out(command, session.origin(), now, answer);
  if (when == QueueKind::Answer::NotYet) return false;
  if (when == QueueKind::Answer::AfterSync) {
    syncing_.push_back({master_.sync_settles(), LinkSessionRef::of(session), answer});
    return true;
  }
  if (answer.delivery && !std::exchange(session.consumes, true)) note_stale_ = true;
  if (std::holds_alternative<command::Get>(command.action) || std::holds_alternative<command::Count>(command.action)) {
    expiry_.on_used();
  }
  session.tell(std::move(answer));
  flush_if_full(session);
  return true;
}

void QueueMaster::browse(const LinkSession& session, CommandId command, const BrowseRequest& request) {
  kind_->browse(request, [this, asker = LinkSessionRef::of(session), command](BrowsedPage page) {
    if (LinkSession* session = asker.in(sessions_)) {
      session->tell(event::Answered{.command = command, .page = std::move(page)});
      flush_if_full(*session);
    }
    advance_.request();
  });
}

void QueueMaster::back_up(const LinkSession& session, CommandId command, const BackupRequest& request) {
  kind_->back_up(request, [this, asker = LinkSessionRef::of(session), command](Result<BackupPage> page) {
    LinkSession* session = asker.in(sessions_);
    if (!session) return;
    if (page) {
      session->tell(event::Answered{
          .command = command, .page = BrowsedPage{std::move(page->messages)}, .backup = std::move(page->progress)});
    } else {
      session->tell(event::Answered{command, page.error()});
    }
    advance_.request();
  });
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
    std::erase_if(expected_, [this](const auto& origin) { return !parts_.is_reopening(origin.first); });
    expect(std::exchange(expected_, {}));
    advance_.request();
  });
}

QueueReport QueueMaster::report() {
  QueueReport report{.queue = queue_->id, .epoch = queue_->placement.epoch, .active_at = active_at_};
  kind_->describe(report);
  report.memory_bytes += sizeof *this;
  report.consumers = consumers_.size();
  report.mirrors = master_.progress();
  return report;
}

QueueReport QueueMaster::report_change() {
  changed_ = false;
  return report();
}

}  // namespace warren::server
