// How a master ends: by handing the queue over, or by the queue's deletion. Both begin with a pause, so that a planned
// move redelivers nothing and a conditional delete loses nothing.
#include <algorithm>

#include "server/catalog/checks.hpp"
#include "server/catalog/metadata.hpp"
#include "server/queue/queue_master.hpp"

namespace warren::server {
namespace {

constexpr Duration hand_over_patience = 1s;
constexpr Duration hand_over_retry = 5s;

// Longer than a command to the catalog can take.
constexpr Duration delete_patience = 10s;

}  // namespace

void QueueMaster::stop() {
  stopping_ = true;
  if (!pause_) pause_timer_.cancel();
  advance_.request();
}

void QueueMaster::review_lifecycle() {
  if (!pause_) {
    const bool cooling_off = pause_timer_.pending();
    if (!cooling_off && (stopping_ || master_.keeper().can_succeed(queue_->placement.successor))) {
      pause(Pause::Purpose::HandOver, hand_over_patience);
    } else if (abandoned()) {
      delete_self();
    } else {
      watch_for_disuse();
    }
  }
  if (pause_) advance_pause();
}

bool QueueMaster::abandoned() const {
  return queue_->auto_delete && memo_.had_consumers && consumers_.size() == 0 && expected_.empty();
}

void QueueMaster::watch_for_disuse() {
  if (consumers_.size() > 0 || !expected_.empty() || queue_->move) {
    used_at_.reset();
    return;
  }
  if (!queue_->settings.expires) return;
  const TimePoint now = context_.executor.now();
  if (!used_at_) used_at_ = now;
  const TimePoint deadline = *used_at_ + std::min<Milliseconds>(*queue_->settings.expires, std::chrono::years(100));
  if (deadline <= now) return delete_self();
  if (!disuse_timer_.pending()) disuse_timer_.start_at(deadline, [this] { advance_.request(); });
}

// The version keeps a master that was cut off, and so lost its consumers, from deleting its successor's queue. With
// no lease it does not even try: its consumers may only seem to be gone.
void QueueMaster::delete_self() {
  pause(Pause::Purpose::Delete, delete_patience);
  if (!context_.consensus.serving(context_.executor.now())) return pause_timer_.start(1s, [this] { resume(); });
  pause_timer_.cancel();
  context_.metadata.submit(DeleteQueue{queue_->id, queue_->placement.version}, context_.executor,
                           lifetime_.guard([this](const Result<Outcome>&) { resume(); }));
}

Result<> QueueMaster::prepare_delete(DeleteConditions conditions) {
  const auto refusal = [this](const char* why) {
    return Error{ErrorCode::PreconditionFailed, describe(Resource::Queue, queue_->vhost, queue_->name) + why};
  };
  if (conditions.if_empty && contents_.holds_undelivered()) return refusal(" not empty");
  if (conditions.if_unused && (consumers_.size() > 0 || !expected_.empty())) return refusal(" in use");
  if (conditions.if_empty || conditions.if_unused) pause(Pause::Purpose::Delete, delete_patience);
  return {};
}

void QueueMaster::pause(Pause::Purpose purpose, Duration limit) {
  pause_ = {purpose};
  pause_timer_.start(limit, [this] {
    if (pause_->purpose == Pause::Purpose::Delete) return resume();
    pause_->impatient = true;
    advance_.request();
    pause_timer_.start(hand_over_patience, [this] {
      if (!pause_->resigned) resume();
    });
  });
}

void QueueMaster::advance_pause() {
  if (!intake_.idle() || !commands_.empty() || !securing_.empty()) return;
  const bool sending = contents_.outflow().on_the_way() || (mover_ && !mover_->between_chunks());
  if (!pause_->impatient && (sending || !expected_.empty())) return;

  bool all_replied = true;
  for (auto& [origin, session] : sessions_) {
    if (session.state == Session::State::Open) {
      session.state = Session::State::Suspending;
      session.tell(event::Suspended{});
    }
    all_replied &= session.state == Session::State::Suspended;
  }
  // Once an origin has replied, it has every delivery and every confirm, and will claim the one and not resend the
  // other. The mirrors have the settles once the round is secured.
  if (pause_->purpose != Pause::Purpose::HandOver) return;
  if (!pause_->securing) pause_->securing = master_.secure();
  if ((all_replied || pause_->impatient) && master_.secured() >= *pause_->securing) hand_over();
}

void QueueMaster::hand_over() {
  cluster::InSyncKeeper& keeper = master_.keeper();
  if (keeper.resigning()) return;
  const NodeId asked = queue_->placement.successor;
  if (!stopping_ && !keeper.can_succeed(asked)) return resume();
  pause_->resigned = true;
  // Dead letters that it did not wait for may arrive all the same, so the successor must flag its repeats.
  const cluster::MessageId in_doubt = pause_->impatient ? contents_.outflow().highest_added() : cluster::MessageId{};
  keeper.resign(stopping_ ? keeper.best_successor() : asked, std::max(in_doubt, contents_.delivered_through()));
}

void QueueMaster::resume() {
  const bool was_handing_over = pause_ && pause_->purpose == Pause::Purpose::HandOver;
  pause_.reset();
  pause_timer_.cancel();
  if (was_handing_over) pause_timer_.start(hand_over_retry, [this] { advance_.request(); });

  // Requests were ignored meanwhile, so each origin must start afresh.
  std::map<cluster::OriginId, NodeId> returning;
  for (auto& [origin, session] : sessions_) {
    if (session.consumes) returning.emplace(origin, session.node());
    consumers_.remove_all_of(origin);
    session.state = Session::State::Suspended;
    session.tell(event::Ended{});
  }
  expect(std::move(returning));
  advance_.request();
}

}  // namespace warren::server
