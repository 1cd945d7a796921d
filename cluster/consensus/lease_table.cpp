#include "cluster/consensus/lease_table.hpp"

#include <algorithm>
#include <functional>

namespace warren::cluster {
namespace {

// Two clocks may differ in rate by one part in a hundred.
Duration allowing_for_drift(Duration span) { return span + span / 100; }

}  // namespace

LeaseTable::LeaseTable(Term term, LogIndex barrier, const Situation& situation) : term_(term), barrier_(barrier) {
  for (const Seat& seat : situation.seating.seats) {
    if (seat.voter && seat.boot)
      holders_[seat.id].lease_end = situation.now + allowing_for_drift(situation.timings.lease);
  }
}

void LeaseTable::on_progress(NodeId from, const ApplyReport& progress, TimePoint now) {
  if (progress.term != term_) return;
  Holder& holder = holders_[from];
  if (progress.boot == holder.progress.boot && progress.stamp < holder.progress.stamp) return;  // It was overtaken.
  holder.progress = progress;
  holder.received = now;
}

LogIndex LeaseTable::applied_by(NodeId node) const {
  const auto found = holders_.find(node);
  return found == holders_.end() ? 0 : found->second.progress.applied;
}

Verdict LeaseTable::renew(const Situation& situation, const RaftCore& raft, const std::vector<Incarnation>& available,
                          const DigestComparison& digests, const SendMessage& send) {
  const Configuration& configuration = raft.state().configuration();
  const bool compares = situation.configuration.level() >= level_2;
  const bool changed = std::exchange(available_, available) != available;
  const TimePoint limit = authority_end(situation, configuration);
  advance_everywhere(situation);

  Verdict own;
  for (const Seat& seat : situation.seating.seats) {
    Verdict verdict{.term = term_, .stamp = situation.now, .available = available_, .applied_everywhere = everywhere_};
    // A member acts on its catalog as soon as it has a lease, so that catalog must first prove to be the right one.
    const bool proved = !compares || digests.finding(seat) == DigestComparison::Finding::Agrees;
    if (!proved) verdict.objection = digests.objection(seat);
    if (proved) grant(verdict, seat, situation, limit);
    if (seat.id == situation.self.node) {
      // Nobody can replace a sole voter, so no stall of its own need pause its clients.
      if (configuration.voters() == 1 && verdict.lease_end != TimePoint()) verdict.lease_end = TimePoint::max();
      own = std::move(verdict);
      continue;
    }
    Holder& holder = holders_[seat.id];
    const bool granted = verdict.lease_end != TimePoint();
    const bool awaited = holder.told_everywhere < std::min(holder.progress.awaited, everywhere_);
    const PeerState* peer = situation.peers.reached(seat.id);
    const std::uint64_t link = peer ? peer->serial : 0;
    verdict.wants_report = situation.ticked || holder.greeted != link;
    if (!verdict.wants_report && !changed && !awaited && granted == holder.granted) continue;
    const bool news = !proved || holder.greeted != link || holder.told_compare_at != digests.index();
    if (compares && news) {
      verdict.acknowledged = raft.match_index(seat.id);
      verdict.compare_at = holder.told_compare_at = digests.index();
    }
    holder.greeted = link;
    holder.granted = granted;
    holder.told_everywhere = everywhere_;
    send(seat.id, std::move(verdict));
  }
  return own;
}

// A majority still followed this leader at some moment, so any successor is elected later and waits a whole lease from
// then. No lease may outlast that wait.
TimePoint LeaseTable::authority_end(const Situation& situation, const Configuration& configuration) {
  std::vector<TimePoint> followed;
  for (const Server& server : configuration.servers) {
    const bool self = server.id == situation.self.node;
    if (server.voter) followed.push_back(self ? situation.now : holders_[server.id].progress.verdict_stamp);
  }
  std::ranges::sort(followed, std::greater{});
  const TimePoint by_majority = followed[followed.size() / 2];
  return by_majority == TimePoint() ? by_majority : by_majority + situation.timings.lease;
}

void LeaseTable::advance_everywhere(const Situation& situation) {
  LogIndex lowest = situation.applied;
  for (auto& [node, holder] : holders_) {
    const PeerState* peer = situation.peers.find(node);
    if (peer && peer->exited) holder.lease_end = {};
    if (holder.lease_end > situation.now) lowest = std::min(lowest, holder.progress.applied);
  }
  everywhere_ = std::max(everywhere_, lowest);
}

// The lease is counted from the holder's own stamp, which is earlier than its arrival here, so no two clocks are ever
// compared.
void LeaseTable::grant(Verdict& verdict, const Seat& seat, const Situation& situation, TimePoint authority_end) {
  Holder& holder = holders_[seat.id];
  const TimePoint end = std::min(authority_end, holder.received + situation.timings.lease);
  const bool available = std::ranges::count(available_, Incarnation{seat.id, seat.boot}) > 0;
  if (!available || holder.progress.boot != seat.boot || end <= situation.now) return;

  const Duration span = end - holder.received;
  holder.lease_end = std::max(holder.lease_end, holder.received + allowing_for_drift(span));
  verdict.lease_end = holder.progress.stamp + span;
  verdict.lease_needs = std::max(barrier_, everywhere_);
}

}  // namespace warren::cluster
