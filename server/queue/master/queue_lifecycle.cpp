// How a master hands its queue over. It pauses first, so that a planned move redelivers nothing. A deletion uses the
// same pause.
#include <algorithm>

#include "server/queue/master/queue_master.hpp"

namespace warren::server {
namespace {

constexpr Duration hand_over_timeout = 1s;
constexpr Duration hand_over_retry = 5s;

}  // namespace

void QueueMaster::stop() {
  stopping_ = true;
  if (!pause_) pause_timer_.cancel();
  advance_.request();
}

bool QueueMaster::could_start_anew() const {
  const cluster::Placement& placement = queue_->placement;
  const bool alone = placement.mirrors.empty() && placement.in_sync.size() == 1 && placement.eligible.empty() &&
                     placement.unchecked.empty() && placement.verification == cluster::Verification::None;
  const bool unvisited = sessions_.empty() && lost_consumers_.empty() && expected_.empty();
  const bool may_delete_itself = queue_->settings->expires || (queue_->auto_delete && had_consumers_);
  return alone && unvisited && !may_delete_itself && !pause_ && !stopping_ && !master_.last().epoch &&
         !master_.has_opened_streams() && kind_->is_untouched();
}

void QueueMaster::review_lifecycle() {
  if (!pause_) {
    const bool cooling_off = pause_timer_.pending();
    if (!cooling_off && (stopping_ || master_.tracker().can_succeed(queue_->placement.successor))) {
      pause_for_hand_over();
    } else if (should_delete_itself()) {
      delete_self();
    }
  }
  if (pause_) advance_pause();
}

void QueueMaster::pause_for_hand_over() {
  pause_ = {Pause::Purpose::HandOver};
  pause_timer_.start(hand_over_timeout, [this] {
    pause_->timed_out = true;
    advance_.request();
    pause_timer_.start(hand_over_timeout, [this] {
      if (!pause_->resigned) resume();
    });
  });
}

void QueueMaster::advance_pause() {
  if (owes_answers()) return;
  if (!pause_->timed_out && (kind_->has_unfinished_work() || !expected_.empty())) return;

  bool all_replied = true;
  for (auto& [origin, session] : sessions_) {
    if (session.state == LinkSession::State::Open) {
      session.state = LinkSession::State::Suspending;
      session.tell(event::Suspended{});
    }
    all_replied &= session.state == LinkSession::State::Suspended;
  }
  // A link that has answered Suspended has received every delivery and confirm. It will list those deliveries to the
  // new master, and will not resend the confirmed publishes. The handover also waits until the mirrors have the
  // settles.
  if (pause_->purpose != Pause::Purpose::HandOver) return;
  if (!pause_->sync_round) pause_->sync_round = master_.flush();
  if ((all_replied || pause_->timed_out) && master_.flushed() >= *pause_->sync_round) hand_over();
}

void QueueMaster::hand_over() {
  cluster::InSyncTracker& tracker = master_.tracker();
  if (tracker.resigning()) return;
  const NodeId asked = queue_->placement.successor;
  if (!stopping_ && !tracker.can_succeed(asked)) return resume();
  pause_->resigned = true;
  tracker.resign(stopping_ ? tracker.best_successor() : asked, kind_->maybe_delivered_through(!pause_->timed_out));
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
    lose_consumers(session);
    session.state = LinkSession::State::Suspended;
    session.tell(event::Ended{});
  }
  expect(std::move(returning));
  advance_.request();
}

}  // namespace warren::server
