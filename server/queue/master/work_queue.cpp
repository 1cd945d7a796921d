#include "server/queue/master/work_queue.hpp"

#include <algorithm>
#include <utility>

#include "server/catalog/checks.hpp"

namespace warren::server {

WorkQueue::WorkQueue(KindParts parts, TakeoverState& takeover)
    : parts_(std::move(parts)),
      messages_(parts_.context, parts_.gateway, parts_.queue, parts_.replica, parts_.master, takeover, parts_.wake),
      publishes_(parts_.queue, parts_.answers, messages_, parts_.consumers),
      demand_timer_(parts_.context.executor) {}

void WorkQueue::take(LinkSession& session, Requests& requests) {
  if (!requests.settles.empty()) {
    messages_.settle(requests.settles, session.origin());
    session.note_settles(parts_.master.round());
  }
  for (const Grant& grant : requests.grants) parts_.consumers.grant(session.origin(), grant);
  publishes_.take(session, requests, parts_.context.view->level);
}

// A client that has lost its consumer may have been succeeded by another, whose state it must not overwrite.
Result<> WorkQueue::keep_client_state(cluster::OriginId origin, const ClientStateRecord& record) {
  if (!parts_.consumers.has_any_of(origin)) {
    const std::string subject = server::describe(Resource::Queue, parts_.queue->vhost, parts_.queue->name);
    return Error{ErrorCode::Locked, "the client no longer consumes " + subject};
  }
  messages_.write_client_state(record);
  return {};
}

// Asks for the sync that will make it so, if it is not.
bool WorkQueue::is_client_state_safe() {
  const ClientState* state = messages_.client_state();
  if (!state || state->marker() <= parts_.master.confirmable()) return true;
  parts_.master.want_to_confirm(state->marker());
  return false;
}

void WorkQueue::enforce_limits(WallTime now) {
  messages_.remove_superseded();
  messages_.enforce_limits(now);
}

void WorkQueue::deliver(WallTime now) {
  messages_.remove_superseded();
  Consumers& consumers = parts_.consumers;
  while (Consumers::Consumer* consumer = consumers.next()) {
    const cluster::Message* message = messages_.next(now);
    if (!message) break;
    const bool takes_all = consumers.has_no_rival();
    LinkSession& session = *consumer->session;
    Delivery delivery = messages_.deliver_one(*message, session.origin());
    send_to(*consumer, {&delivery, 1});
    if (takes_all && consumer->turn) {
      std::vector<Delivery> run = messages_.deliver_run(consumer->credit(), session.origin(), now);
      if (!run.empty()) send_to(*consumer, run);
    }
    if (session.full()) session.flush(parts_.context.transport, parts_.queue->id, parts_.master.mirrored());
  }
  const auto supply = messages_.has_committed() ? Consumers::Supply::Waiting : Consumers::Supply::Exhausted;
  if (consumers.balance_demand(supply) && !demand_timer_.pending()) demand_timer_.start(1ms, parts_.wake);
}

void WorkQueue::send_to(Consumers::Consumer& consumer, std::span<Delivery> deliveries) {
  messages_.counters().delivered += deliveries.size();
  parts_.consumers.charge(consumer, cost_of(deliveries));
  consumer.session->deliver(consumer.state.id, deliveries);
}

void WorkQueue::advance_move(bool paused) {
  const MoveJobPtr& job = parts_.queue->move;
  const bool new_job = job && (!mover_ || mover_->job() != job->id);
  if (mover_ && mover_->finished() && (new_job || !job)) mover_.reset();
  if (new_job && !mover_) {
    mover_ =
        std::make_unique<Mover>(parts_.context, parts_.gateway, parts_.queue, parts_.master, messages_, parts_.wake);
  }
  if (mover_) mover_->advance(paused);
}

auto WorkQueue::carry_out(const QueueCommand& command, cluster::OriginId origin, WallTime now, event::Answered& answer)
    -> Answer {
  const auto& action = command.action;
  if (std::holds_alternative<command::SyncSettles>(action)) return Answer::AfterSync;
  if (std::holds_alternative<command::Purge>(action)) {
    answer.counts.ready = messages_.purge();
    return Answer::AfterSync;
  }

  if (const auto* request = std::get_if<command::SetHold>(&action)) {
    messages_.set_hold(request->hold);
    answer.held = messages_.count_held();
  } else if (std::holds_alternative<command::CountIdleConsumers>(action)) {
    answer.counts = {messages_.ready().messages, parts_.consumers.idle_ordinary()};
  } else if (std::holds_alternative<command::ForgetPosition>(action)) {
    answer.error = Error{ErrorCode::PreconditionFailed, "only a stream remembers the positions of consumers"};
  } else if (std::holds_alternative<ClientStateRecord>(action)) {
    if (!is_client_state_safe()) return Answer::NotYet;
  } else if (std::holds_alternative<command::ReadClientState>(action)) {
    if (!is_client_state_safe()) return Answer::NotYet;
    if (const ClientState* state = messages_.client_state()) answer.client_state = state->bytes();
  } else if (std::holds_alternative<command::Get>(action)) {
    if (!fetch(origin, now, answer)) return Answer::NotYet;
  } else {
    answer.counts = {messages_.ready().messages, parts_.consumers.size()};
    if (parts_.queue->settings->max_length_bytes && parts_.context.view->level >= feature::careful_moves) {
      answer.counts.ready_bytes = messages_.ready().bytes;
    }
  }
  return Answer::Now;
}

// False if it must wait for a read from disk.
bool WorkQueue::fetch(cluster::OriginId origin, WallTime now, event::Answered& answer) {
  if (const cluster::Message* message = messages_.next(now)) {
    answer.delivery = messages_.deliver_one(*message, origin);
    ++messages_.counters().fetched;
    messages_.next(now);  // Expires the messages behind it, so that the count leaves them out.
  } else if (messages_.has_committed()) {
    return false;
  }
  parts_.wake();  // There is a new head, which may have expired.
  answer.counts = {messages_.ready().messages, parts_.consumers.size()};
  return true;
}

void WorkQueue::browse(const BrowseRequest& request, std::function<void(BrowsedPage)> done) {
  if (request.search) return messages_.read_last_values(*request.search, std::move(done));

  constexpr std::uint64_t most_examined = 4096;
  const auto answer = [this, request, done = std::move(done)](const cluster::Messages& messages, auto next) {
    BrowsedPage page{.next = next};
    for (const cluster::Message& message : messages) {
      if (!matches_filter(request.filter, message.payload)) continue;
      if (!page.messages.empty() && page.messages.size() >= request.most) {
        page.next = page.messages.back().id;
        break;
      }
      page.messages.push_back(messages_.as_delivery(message));
    }
    done(std::move(page));
  };
  messages_.read_ready(request.after, parts_.master.committed(), most_examined, answer, request.priority);
}

void WorkQueue::back_up(const BackupRequest& request, std::function<void(Result<BackupPage>)> done) {
  messages_.backups().answer(request, parts_.master.committed(),
                             [this, done = std::move(done)](Result<BackupSource::Answer> read) {
                               read ? done(messages_.as_backup_page(*std::move(read))) : done(read.error());
                             });
}

// Dead letters that the handover did not wait for may arrive all the same, so the successor must flag its repeats.
cluster::MessageId WorkQueue::maybe_delivered_through(bool waited) {
  const cluster::MessageId in_doubt = waited ? cluster::MessageId{} : messages_.forwarder().highest_added();
  return std::max(in_doubt, messages_.delivered_through());
}

bool WorkQueue::is_untouched() const {
  return !mover_ && !parts_.queue->move && !messages_.is_being_backed_up() && !messages_.has_received_any();
}

void WorkQueue::describe(QueueReport& report) {
  messages_.describe(report);
  report.memory_bytes += sizeof *this;
  report.consumers_with_credit = parts_.consumers.with_credit();
  if (const Consumers::Consumer* active = parts_.consumers.single_active();
      active && parts_.context.view->level >= feature::active_consumers) {
    report.active_consumer = ActiveConsumer{{active->session->origin(), active->state.id}, active->state.options.tag};
  }
}

}  // namespace warren::server
