#include "server/queue/host/queue_host.hpp"

#include <algorithm>

#include "server/catalog/metadata.hpp"
#include "server/queue/stream/stream_reading.hpp"

namespace warren::server {
namespace {

constexpr Duration held_back_lifetime = 3s;
constexpr Duration reopening_notice_lifetime = 10 * StillReopening::interval;

bool opens_session(const LoopMessage& loop_message) {
  const auto* message = std::get_if<ToQueue>(&loop_message.body);
  return message && std::holds_alternative<OpenSession>(message->body);
}

bool answers_request(const LoopMessage& loop_message) {
  const auto* message = std::get_if<cluster::ToMaster>(&loop_message.body);
  return message &&
         (std::holds_alternative<cluster::HeldIds>(*message) || std::holds_alternative<cluster::ReadReply>(*message));
}

bool is_opening(const LoopMessage& loop_message) {
  if (opens_session(loop_message)) return true;
  const auto* message = std::get_if<cluster::ToMirror>(&loop_message.body);
  return message && cluster::version_needed_for(*message);
}

}  // namespace

QueueHost::QueueHost(LoopContext& context, Gateway& gateway, cluster::ReplicaStore& store, std::size_t loops,
                     std::size_t queues_per_slice, const std::vector<QueueId>& recovered)
    : context_(context),
      store_(store),
      loops_(loops),
      queues_per_slice_(queues_per_slice),
      catch_up_slots_(context.executor),
      proposer_(context, 2 * queues_per_slice),
      mirror_requests_(4 * queues_per_slice),
      set_aside_(context, store),
      parts_{context, gateway, *this, [this](QueueId queue) { on_changed(queue); },
             [this](cluster::OriginId origin) { return is_reopening(origin); }},
      to_refresh_(
          context.executor, queues_per_slice, [this](QueueId id) { refresh(id); },
          [this] { return mirror_requests_.have_room(*context_.view, context_.executor.now()); }),
      to_review_(
          context.executor, queues_per_slice,
          [this](QueueId id) {
            if (QueueMaster* master = master_of(id)) master->on_view();
          },
          [this] {
            return !proposer_.is_busy() && mirror_requests_.have_room(*context_.view, context_.executor.now());
          }),
      to_triage_(
          context.executor, 4 * queues_per_slice, [this](QueueId id) { review_if_urgent(id); }, [] { return true; }),
      held_back_timer_(context.executor),
      sleep_early_(context.executor, [this] { sleep_early(); }),
      stop_masters_(context.executor, [this] { stop_masters(); }) {
  for (const QueueId id : recovered) {
    if (is_ours(id)) recovered_.insert(id);
  }
}

void QueueHost::on(LoopMessage loop_message) {
  to_refresh_.do_now(loop_message.queue);
  to_review_.do_now(loop_message.queue);
  const auto found = queues_.find(loop_message.queue);
  if (found != queues_.end()) found->second.wake();
  if (found == queues_.end() ? is_opening(loop_message) : found->second.too_early_for(loop_message)) {
    hold_back(std::move(loop_message));
  } else if (found != queues_.end()) {
    if (opens_session(loop_message)) opened_.insert(loop_message.queue);
    if (answers_request(loop_message)) mirror_requests_.on_answer(loop_message.from.node, loop_message.queue);
    found->second.on(std::move(loop_message));
  } else if (const auto* request = std::get_if<ReadStream>(&loop_message.body)) {
    context_.transport.send(loop_message.from, loop_message.queue, refusal_of(*request));
  }
}

void QueueHost::on(StillReopening notice) {
  const TimePoint now = context_.executor.now();
  std::erase_if(reopening_, [now](const auto& entry) { return now - entry.second >= reopening_notice_lifetime; });
  reopening_[notice.origin] = now;
  if (context_.index > 0) return;
  for (std::size_t loop = 1; loop < loops_; ++loop) context_.transport.send({context_.view->self, loop}, {}, notice);
}

bool QueueHost::is_reopening(cluster::OriginId origin) const {
  const auto found = reopening_.find(origin);
  return found != reopening_.end() && context_.executor.now() - found->second < reopening_notice_lifetime;
}

void QueueHost::hold_back(LoopMessage loop_message) {
  const QueueId queue = loop_message.queue;
  held_back_.emplace(queue, std::pair(context_.executor.now(), std::move(loop_message)));
  if (held_back_timer_.pending()) return;
  held_back_timer_.start(2 * held_back_lifetime, [this] {
    const TimePoint too_old = context_.executor.now() - held_back_lifetime;
    std::erase_if(held_back_, [too_old](const auto& entry) { return entry.second.first < too_old; });
  });
}

void QueueHost::offer_held_back(QueueId queue) {
  const auto [first, last] = held_back_.equal_range(queue);
  std::vector<LoopMessage> loop_messages;
  for (auto held = first; held != last; ++held) loop_messages.push_back(std::move(held->second.second));
  held_back_.erase(first, last);
  for (LoopMessage& loop_message : loop_messages) on(std::move(loop_message));

  // A sender may have died while its message waited, and no later view need come to say so.
  if (QueueMaster* master = loop_messages.empty() ? nullptr : master_of(queue)) master->on_view();
}

// Nothing starts until this boot has caught up with the catalog. A replica therefore never acts on a placement older
// than one that it acted on before a crash, and nothing is deleted on the strength of an outdated one.
void QueueHost::on_view() {
  if (started_) {
    review_masters();
    if (on_stopped_) stop_masters_.request();
  } else if (context_.view->service != cluster::Service::Starting) {
    started_ = true;
    refresh_all();
  }
}

void QueueHost::on_changes(const Changes& changes) {
  if (!started_) return;
  if (changes.everything) refresh_all();
  for (const QueueId id : changes.queues) refresh_soon(id);
  for (const QueueId id : changes.deleted_queues) refresh_soon(id);
  to_refresh_.start();
}

// Those that a client waits for look first, and so do a good many of the others that are in use.
void QueueHost::review_masters() {
  // In order of id, so that the placements of one command lie close together in cluster.db.
  std::vector<QueueId> ids(masters_.begin(), masters_.end());
  std::ranges::sort(ids);
  for (const QueueId id : ids) {
    to_review_.add(id);
    if (opened_.contains(id)) to_triage_.add(id);
  }
  spare_reviews_ = 4 * queues_per_slice_;
  to_triage_.start();
  to_review_.start();
}

void QueueHost::review_if_urgent(QueueId id) {
  const QueueMaster* master = master_of(id);
  if (!master || !master->in_use()) {
    opened_.erase(id);
    return;
  }
  if (master->owes_answers() || spare_reviews_ > 0) to_review_.do_now(id);
  if (spare_reviews_ > 0) --spare_reviews_;
}

void QueueHost::refresh_all() {
  std::vector<QueueId> ids(recovered_.begin(), recovered_.end());
  for (const auto& [id, queue] : queues_) ids.push_back(id);
  const Catalog catalog = context_.metadata.snapshot();
  for (const auto& [id, queue] : catalog.queues) ids.push_back(id);
  for (const QueueId id : ids) refresh_soon(id);
  to_refresh_.start();
}

void QueueHost::refresh_soon(QueueId id) {
  if (!is_ours(id)) return;
  to_refresh_.add(id);
  if (has_clients(id)) to_refresh_.do_now(id);
}

bool QueueHost::has_clients(QueueId id) {
  const QueueMaster* master = master_of(id);
  return (master != nullptr && master->in_use()) || held_back_.contains(id);
}

void QueueHost::refresh(QueueId id) {
  if (discarding_.contains(id)) return;
  const bool recovered = recovered_.erase(id) > 0;
  QueuePtr queue = context_.metadata.read()->queue(id);
  const auto found = queues_.find(id);
  // Rule 10: an unchecked copy is kept even if it is no longer a mirror, since it will be made one again.
  const NodeId self = context_.view->self;
  if (!queue || !(queue->placement.includes(self) || queue->placement.unchecked_on(self))) {
    if (found != queues_.end()) {
      const bool durable = found->second.queue().durable;
      queues_.erase(found);
      mirror_requests_.forget(id);
      durable ? discard(id) : store_.destroy(id);
    } else if (recovered) {
      discard(id);
    }
  } else if (found != queues_.end()) {
    found->second.on_queue(std::move(queue));
  } else {
    auto replica = store_.open(id, queue->durable ? cluster::Durability::Durable : cluster::Durability::Transient);
    queues_.try_emplace(id, parts_, std::move(queue), std::move(replica), [this, id] { on_role(id); });
  }
  on_role(id);
}

// Destroys the replica, which is not open, of a queue that this node should not hold.
void QueueHost::discard(QueueId id) {
  auto replica = store_.open(id, cluster::Durability::Durable);
  const auto reason = replica->held().empty() ? std::nullopt : reason_to_set_aside(id, *replica);
  if (!reason) {
    replica.reset();
    return store_.destroy(id);
  }
  discarding_.insert(id);
  set_aside_.save(id, *replica, replica->held(), *reason, [this, id] {
    store_.destroy(id);
    discarding_.erase(id);
    refresh(id);
  });
}

// Nothing if the queue was deleted, or if copies that are known to be as good have replaced this one.
std::optional<std::string> QueueHost::reason_to_set_aside(QueueId id, const cluster::Replica& replica) const {
  const CatalogGuard catalog = context_.metadata.read();
  if (id > catalog->last_queue) return "the catalog has lost its latest changes and does not know that queue";
  const QueuePtr queue = catalog->queue(id);
  if (!queue || !queue->durable) return std::nullopt;

  const cluster::Placement& placement = queue->placement;
  if (replica.highest().epoch > placement.epoch) return "this copy is newer than the catalog";
  // These files may have been a former member's, so its entry counts like this node's own.
  const auto may_be_this_copy = [&](NodeId node) { return node == context_.view->self || !catalog->member(node); };
  const auto predates = [&](const cluster::UncheckedCopy& copy) {
    return may_be_this_copy(copy.node) && replica.highest().epoch < copy.before;
  };
  if (std::ranges::any_of(placement.unchecked, predates)) return "the queue went on without this copy";
  if (std::ranges::all_of(placement.in_sync, may_be_this_copy, &cluster::InSyncReplica::node)) {
    return "this node no longer holds the queue, and no member has a complete copy";
  }
  return std::nullopt;
}

void QueueHost::on_role(QueueId queue) {
  if (master_of(queue)) {
    masters_.insert(queue);
  } else {
    masters_.erase(queue);
    opened_.erase(queue);
  }
  if (queues_.contains(queue)) offer_held_back(queue);
  if (on_stopped_) stop_masters_.request();
}

// A master usually sleeps once it has reported. When many start at once, they would all be in memory until then.
void QueueHost::on_changed(QueueId queue) {
  changed_.push_back(queue);
  if (changed_.size() <= queues_per_slice_) return;
  may_sleep_.push_back(queue);
  sleep_early_.request();
}

void QueueHost::sleep_early() {
  for (const QueueId id : std::exchange(may_sleep_, {})) {
    if (!on_stopped_ && master_of(id)) sleep_if_unused(queues_.at(id));
  }
}

void QueueHost::sleep_if_unused(HostedQueue& hosted) {
  hosted.sleep_if_unused();
  if (!hosted.master()) masters_.erase(hosted.queue().id);
}

void QueueHost::on_connection_reset(NodeId peer) {
  for (const QueueId id : mirror_requests_.on_connection_reset(peer)) queues_.at(id).on_connection_reset(peer);
  review_masters();
}

void QueueHost::on_disk_alarms(std::set<NodeId> nodes) {
  disk_alarms_ = std::move(nodes);
  review_masters();
}

void QueueHost::verify(QueueId queue, std::function<void(bool intact)> done) {
  to_refresh_.do_now(queue);
  const auto found = queues_.find(queue);
  found == queues_.end() ? done(true) : found->second.verify(std::move(done));
}

void QueueHost::stop(Task done) {
  on_stopped_ = std::move(done);
  stop_masters_.request();
}

void QueueHost::stop_masters() {
  // Each handover that ends asks for another pass, so the queues can go a bounded number at a time. The idle ones are
  // counted apart, so that they do not keep the others waiting.
  const std::size_t most_at_once = 8 * queues_per_slice_;
  std::size_t idle = 0;
  std::size_t in_use = 0;
  bool any_left = false;
  for (auto& [id, hosted] : queues_) {
    const bool outlives_this_boot = hosted.queue().durable || !hosted.queue().placement.mirrors.empty();
    if (!hosted.leads() || !outlives_this_boot || hosted.queue().owner) continue;
    any_left = true;
    std::size_t& begun = hosted.master() && hosted.master()->in_use() ? in_use : idle;
    if (++begun > most_at_once) continue;
    hosted.wake();
    if (hosted.master()) hosted.master()->stop();
  }
  // Without a majority nothing can be handed over.
  if (context_.view->service != cluster::Service::Serving) any_left = false;
  if (!any_left && on_stopped_) std::exchange(on_stopped_, {})();
}

QueueMaster* QueueHost::master_of(QueueId queue) {
  const auto found = queues_.find(queue);
  return found == queues_.end() ? nullptr : found->second.master();
}

std::optional<QueueReport> QueueHost::report(QueueId queue) {
  const auto found = queues_.find(queue);
  return found == queues_.end() ? std::nullopt : found->second.report();
}

// A master that has reported all there is to say may sleep.
std::vector<QueueReport> QueueHost::report_changed(std::size_t most) {
  std::vector<QueueReport> reports;
  for (; most > 0 && !changed_.empty(); --most, changed_.pop_front()) {
    const auto found = queues_.find(changed_.front());
    if (found == queues_.end()) continue;
    if (QueueMaster* master = found->second.master()) {
      reports.push_back(master->report_change());
      sleep_if_unused(found->second);
    } else if (auto asleep = found->second.report()) {
      reports.push_back(*std::move(asleep));
    }
  }
  return reports;
}

void QueueHost::send(NodeId to, QueueId queue, cluster::ToMirror message) {
  if (!std::holds_alternative<cluster::Batch>(message)) mirror_requests_.on_request(to, queue);
  context_.transport.send(LoopAddress::of(to, queue), queue, std::move(message));
}

void QueueHost::send(NodeId to, QueueId queue, cluster::ToMaster message) {
  context_.transport.send(LoopAddress::of(to, queue), queue, std::move(message));
}

void QueueHost::set_aside(QueueId queue, const cluster::Replica& replica, cluster::IdSet ids, const std::string& reason,
                          Task done) {
  set_aside_.save(queue, replica, std::move(ids), reason, std::move(done));
}

void QueueHost::propose(cluster::PlacementChange change, Task done) {
  // The proposer must see what its change has done before it decides on the next.
  const QueueId queue = change.queue;
  using Urgency = PlacementProposer::Urgency;
  proposer_.propose(std::move(change), has_clients(queue) ? Urgency::ClientsWait : Urgency::Idle,
                    [this, queue, done = std::move(done)] {
                      to_refresh_.do_now(queue);
                      done();
                    });
}

}  // namespace warren::server
