#include "server/queue/link/link_gateway.hpp"

#include <algorithm>
#include <optional>

#include "server/catalog/metadata.hpp"

namespace warren::server {
namespace {

Result<> nothing(const event::Answered& /*answer*/) { return {}; }

}  // namespace

LinkGateway::LinkGateway(LoopContext& context, cluster::OriginId origin, live::LiveTopics& live_topics,
                         std::size_t queues_per_slice)
    : parts_{context, origin},
      live_topics_(live_topics),
      pacer_(context.executor, queues_per_slice,
             [this](QueueId queue) {
               const auto found = links_.find(queue);
               return found != links_.end() && found->second.awaits_answer();
             }),
      reopening_timer_(context.executor) {
  parts_.on_consumer_gone = [this](ConsumerId consumer) { consumers_.erase(consumer); };
  parts_.on_idle = [this](QueueId queue) {
    last_link_ = {};
    links_.erase(queue);
  };
}

QueueLink& LinkGateway::find_link(QueueId queue) {
  pacer_.release(queue);
  auto found = links_.find(queue);
  if (found == links_.end()) found = links_.try_emplace(queue, parts_, queue, record_of(queue)).first;
  last_link_ = {queue, &found->second};
  return found->second;
}

QueueLink* LinkGateway::existing_link(QueueId queue) {
  pacer_.release(queue);
  const auto found = links_.find(queue);
  return found == links_.end() ? nullptr : &found->second;
}

// For the calls that one request of a client can make for any number of queues. A node that is closing its clients
// postpones nothing, since the link must see why they leave.
template <class Work>
void LinkGateway::in_turn(ClientId client, QueueId queue, Work work) {
  if (pacer_.admits(queue) || parts_.is_closing_clients()) return work(link_to(queue));
  if (is_last_link(queue)) last_link_ = {};
  pacer_.postpone(client, queue, [this, queue, work = std::move(work)]() mutable { work(link_to(queue)); });
}

template <class Work>
void LinkGateway::in_turn_for(ConsumerId consumer, Work work) {
  const auto home = consumers_.find(consumer);
  if (home != consumers_.end()) in_turn(home->second.client, home->second.queue, std::move(work));
}

template <class T, class Extract>
QueueLink::OnAnswer LinkGateway::completing(ClientId client, Completion<T> done, Extract extract) {
  return [this, client, done = std::move(done), extract](const event::Answered& answer) {
    if (parts_.client(client)) done(answer.error ? Result<T>(*answer.error) : Result<T>(extract(answer)));
  };
}

ClientId LinkGateway::attach(QueueClient& client) {
  last_client_ = last_client_.next();
  parts_.clients.emplace(last_client_, &client);
  return last_client_;
}

void LinkGateway::detach(ClientId client) { parts_.clients.erase(client); }

void LinkGateway::publish(ClientId client, QueueId queue, Publication publication, std::uint64_t token) {
  in_turn(client, queue, [this, client, publication = std::move(publication), token](QueueLink& link) mutable {
    link.publish(client, next_sequence(), std::move(publication), token);
  });
}

ConsumerId LinkGateway::consume(ClientId client, QueueId queue, ConsumerOptions options, Completion<> done) {
  const ConsumerId id = last_consumer_ = last_consumer_.next();
  consumers_.emplace(id, ConsumerHome{client, queue});
  if (options.stream) use_cluster_time(options.stream->start);
  link_to(queue).consume(client, {id, options, parts_.context.clock.now(parts_.context.executor)},
                         completing(client, std::move(done), nothing));
  return id;
}

// The two clocks are each read to the millisecond, and a start that is too early by one is the lesser error.
void LinkGateway::use_cluster_time(StreamStart& start) const {
  if (start.kind != StreamStart::Kind::Time) return;
  const WallTime cluster_time = parts_.context.clock.now(parts_.context.executor);
  start.time += cluster_time - parts_.context.executor.wall_time() - 1ms;
}

void LinkGateway::grant(ConsumerId consumer, Credit credit) {
  in_turn_for(consumer, [=](QueueLink& link) { link.grant(consumer, credit); });
}

void LinkGateway::set_on_demand(ConsumerId consumer, bool on_demand) {
  in_turn_for(consumer, [=](QueueLink& link) { link.set_on_demand(consumer, on_demand); });
}

void LinkGateway::cancel(ConsumerId consumer, Completion<> done) { send_cancel({consumer}, std::move(done)); }

void LinkGateway::cancel_in_turn(ConsumerId consumer, Completion<> done) {
  send_cancel({consumer, parts_.context.view->level >= feature::cancels_in_turn}, std::move(done));
}

void LinkGateway::send_cancel(command::Cancel request, Completion<> done) {
  const auto home = consumers_.find(request.consumer);
  if (home == consumers_.end()) return parts_.context.executor.defer([done = std::move(done)] { done({}); });
  const auto [client, queue] = home->second;
  in_turn(client, queue, [this, client, request, done = std::move(done)](QueueLink& link) mutable {
    link.cancel(request, completing(client, std::move(done), nothing));
  });
}

void LinkGateway::get(ClientId client, QueueId queue, Completion<Fetched> done) {
  auto complete = completing(client, std::move(done), [](const event::Answered& answer) {
    return Fetched{answer.delivery, answer.counts.ready};
  });
  auto on_answer = [this, client, queue, complete = std::move(complete)](event::Answered answer) {
    if (answer.delivery && !parts_.client(client)) settle(queue, answer.delivery->id, Disposition::Decline);
    complete(std::move(answer));
  };
  link_to(queue).ask(command::Get{}, std::move(on_answer), client);
}

void LinkGateway::settle(QueueId queue, cluster::MessageId message, Disposition disposition) {
  in_turn({}, queue, [=](QueueLink& link) { link.settle(message, disposition); });
}

void LinkGateway::sync_settles(ClientId client, QueueId queue, Completion<> done) {
  in_turn(client, queue, [this, client, done = std::move(done)](QueueLink& link) mutable {
    link.ask(command::SyncSettles{}, completing(client, std::move(done), nothing), client);
  });
}

void LinkGateway::count(ClientId client, QueueId queue, Completion<QueueCounts> done) {
  const auto counts = [](const event::Answered& answer) { return answer.counts; };
  link_to(queue).ask(command::Count{}, completing(client, std::move(done), counts), client);
}

void LinkGateway::has_demand(ClientId client, QueueId queue, Completion<bool> done) {
  const auto any = [](const event::Answered& answer) {
    return answer.counts.ready == 0 && answer.counts.consumers > 0;
  };
  link_to(queue).ask(command::CountIdleConsumers{}, completing(client, std::move(done), any), client);
}

void LinkGateway::browse(ClientId client, QueueId queue, BrowseRequest request, Completion<BrowsedPage> done) {
  if (request.start) use_cluster_time(*request.start);
  const auto page = [](const event::Answered& answer) { return answer.page.value_or(BrowsedPage{}); };
  link_to(queue).ask(std::move(request), completing(client, std::move(done), page), client);
}

void LinkGateway::back_up(ClientId client, QueueId queue, BackupRequest request, Completion<BackupPage> done) {
  const auto page = [](const event::Answered& answer) {
    BackupPage read{answer.page.value_or(BrowsedPage{}).messages, answer.backup.value_or(BackupProgress{})};
    read.progress.ages.resize(read.messages.size());  // Another node sent these, so the two need not agree.
    return read;
  };
  link_to(queue).ask(request, completing(client, std::move(done), page), client);
}

void LinkGateway::restore(ClientId client, QueueId queue, Publication publication, Milliseconds age) {
  QueueLink& link = link_to(queue);
  link.publish(client, next_sequence(), std::move(publication), 0);
  link.set_age(last_sequence_, age);
}

void LinkGateway::hold(ClientId client, QueueId queue, Hold hold, Completion<std::uint64_t> done) {
  const auto held = [](const event::Answered& answer) { return answer.held; };
  link_to(queue).ask(command::SetHold{hold}, completing(client, std::move(done), held), client);
}

void LinkGateway::forget_position(ClientId client, QueueId stream, std::string name, Completion<> done) {
  const QueuePtr record = record_of(stream);
  auto complete = completing(client, std::move(done), nothing);
  if (record) complete = auditing(RecordForgetting{record->vhost, record->name, name}, client, std::move(complete));
  link_to(stream).ask(command::ForgetPosition{std::move(name)}, std::move(complete), client);
}

void LinkGateway::read_client_state(ClientId client, QueueId queue, Completion<std::string> done) {
  const auto bytes = [](const event::Answered& answer) { return answer.client_state; };
  link_to(queue).ask(command::ReadClientState{}, completing(client, std::move(done), bytes), client);
}

void LinkGateway::write_client_state(ClientId client, QueueId queue, ClientStateRecord state, Completion<> done) {
  link_to(queue).ask(std::move(state), completing(client, std::move(done), nothing), client);
}

Actor LinkGateway::actor_of(ClientId client) const {
  const QueueClient* attached = parts_.client(client);
  return attached ? attached->actor() : Actor();
}

// Enters what a master has done in the audit trail, even if the client that asked has left by then.
QueueLink::OnAnswer LinkGateway::auditing(Command entry, ClientId client, QueueLink::OnAnswer complete) {
  return [this, entry = std::move(entry), actor = actor_of(client),
          complete = std::move(complete)](const event::Answered& answer) {
    if (answer.error) return complete(answer);
    AuditNote note{actor};
    if (std::holds_alternative<RecordPurge>(entry)) note.messages = answer.counts.ready;
    parts_.context.metadata.submit(entry, std::move(note), parts_.context.executor,
                                   lifetime_.guard([complete, answer](const Result<Outcome>&) { complete(answer); }));
  };
}

void LinkGateway::purge(ClientId client, QueueId queue, Completion<std::uint64_t> done) {
  const QueuePtr record = record_of(queue);
  auto complete =
      completing(client, std::move(done), [](const event::Answered& answer) { return answer.counts.ready; });
  if (record) complete = auditing(RecordPurge{record->vhost, record->name}, client, std::move(complete));
  link_to(queue).ask(command::Purge{}, std::move(complete));
}

// The master that checked the conditions keeps them true only while the placement stays the same. If that changes
// first, the catalog answers Conflict, and the conditions are checked again.
void LinkGateway::remove(ClientId client, QueueId queue, DeleteConditions conditions, Completion<std::uint64_t> done) {
  const Actor actor = actor_of(client);
  const auto submit = [=, this](const DeleteQueue& deletion, std::uint64_t messages,
                                std::optional<std::uint64_t> held) {
    const auto conclude = [=, this](const Result<Outcome>& outcome) {
      if (!parts_.client(client)) return;
      if (!outcome && outcome.error().code == ErrorCode::Conflict) return remove(client, queue, conditions, done);
      done(outcome ? Result<std::uint64_t>(messages) : outcome.error());
    };
    parts_.context.metadata.submit(deletion, {actor, held}, parts_.context.executor, lifetime_.guard(conclude));
  };
  QueueLink& link = link_to(queue);
  const bool conditional = conditions.if_empty || conditions.if_unused;
  if (!conditional && !link.has_master()) return submit({queue}, 0, std::nullopt);

  link.ask(command::PrepareDelete{conditions}, [=, this, &link](const event::Answered& answer) {
    if (!answer.error || !conditional) {
      const auto held = answer.error ? std::nullopt : std::optional(std::max(answer.held, answer.counts.ready));
      submit({queue, answer.checked_version, conditional ? link.epoch() : Epoch()}, answer.counts.ready, held);
    } else if (parts_.client(client)) {
      done(*answer.error);
    }
  });
}

ReplyAddress LinkGateway::reply_address(ClientId client) const {
  return {parts_.context.view->self, parts_.context.index, parts_.origin, client};
}

void LinkGateway::reply(const ReplyAddress& to, Bytes payload) {
  // Replies have no flow control and no queue to wait in, so they are dropped when the connection is backed up.
  if (parts_.context.transport.congested(to.node)) return;
  parts_.context.transport.send({to.node, to.loop}, {}, DirectReply{to, std::move(payload)});
}

void LinkGateway::on(const DirectReply& reply) {
  if (reply.to.origin != parts_.origin) return;
  if (QueueClient* client = parts_.client(reply.to.client)) client->on_reply(reply.payload);
}

void LinkGateway::on(QueueId queue, ToLink update) {
  if (QueueLink* link = existing_link(queue)) link->on(std::move(update));
}

void LinkGateway::on(QueueId stream, StreamPage page) {
  if (QueueLink* link = existing_link(stream)) link->on(std::move(page));
}

void LinkGateway::on_changes(const Changes& changes) {
  if (changes.everything) {
    pacer_.release_all();
    for (auto& [queue, link] : links_) link.on_catalog_replaced(record_of(queue));
  }
  for (const QueueId queue : changes.queues) {
    const auto found = links_.find(queue);
    if (found != links_.end() && found->second.close_if_moved(record_of(queue))) reopen_in_turn(queue, found->second);
  }
  for (const QueueId queue : changes.deleted_queues) {
    if (QueueLink* link = existing_link(queue); link && link->close_if_moved(nullptr)) link->reopen();
  }
}

QueuePtr LinkGateway::record_of(QueueId queue) const { return parts_.context.metadata.read()->queue(queue); }

void LinkGateway::on_view() {
  for (auto& [queue, link] : links_) {
    if (link.close_if_no_master()) reopen_in_turn(queue, link);
  }
}

void LinkGateway::on_connection_reset(NodeId peer) {
  for (auto& [queue, link] : links_) {
    if (link.close_if_served_by(peer)) reopen_in_turn(queue, link);
  }
}

// A master of level 1 cannot be asked to wait, and would give the link's messages to other consumers.
void LinkGateway::reopen_in_turn(QueueId queue, QueueLink& link) {
  if (parts_.context.view->level < feature::paced_reopening) return link.reopen();
  if (is_last_link(queue)) last_link_ = {};
  ++reopenings_due_;
  pacer_.pace(link.main_client(), queue, [this, queue] {
    --reopenings_due_;
    if (QueueLink* closed = existing_link(queue)) closed->reopen();
  });
  if (!reopening_timer_.pending()) ask_masters_to_wait();
}

void LinkGateway::ask_masters_to_wait() {
  if (reopenings_due_ == 0) return;
  for (const cluster::MemberView& member : parts_.context.view->members) {
    parts_.context.transport.send({member.id, 0}, {}, StillReopening{parts_.origin});
  }
  reopening_timer_.start(StillReopening::interval, [this] { ask_masters_to_wait(); });
}

}  // namespace warren::server
