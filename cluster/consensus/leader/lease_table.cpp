#include "cluster/consensus/leader/lease_table.hpp"

#include <algorithm>
#include <functional>

namespace warren::cluster {
namespace {

// Two clocks may differ in rate by one part in a hundred.
Duration allowing_for_drift(Duration span) { return span + span / 100; }

}  // namespace

LeaseTable::LeaseTable(Term term, LogIndex barrier, const ConsensusContext& context) : term_(term), barrier_(barrier) {
  for (const MemberRecord& record : context.membership.records) {
    if (record.voter && record.boot)
      holders_[record.id].lease_end = context.now + allowing_for_drift(context.timings.lease);
  }
}

void LeaseTable::on_progress(NodeId from, const ApplyReport& progress, TimePoint now) {
  if (progress.term != term_) return;
  Holder& holder = holders_[from];
  // A later report arrived first.
  if (progress.boot == holder.progress.boot && progress.stamp < holder.progress.stamp) return;
  holder.progress = progress;
  holder.received = now;
}

LogIndex LeaseTable::applied_by(NodeId node) const {
  const auto found = holders_.find(node);
  return found == holders_.end() ? 0 : found->second.progress.applied;
}

LeaseUpdate LeaseTable::renew(const ConsensusContext& context, const RaftCore& raft,
                              const std::vector<Incarnation>& available, const DigestComparison& digests,
                              const SendMessage& send) {
  const Configuration& configuration = raft.state().configuration();
  const bool compares = context.configuration.level() >= feature::catalog_digests;
  const bool changed = std::exchange(available_, available) != available;
  const TimePoint limit = authority_end(context, configuration);
  advance_everywhere(context);

  std::vector<NodeId> differing;
  for (const MemberRecord& record : context.membership.records) {
    if (!compares && digests.finding(record) == DigestComparison::Finding::Differs) differing.push_back(record.id);
  }

  LeaseUpdate own;
  for (const MemberRecord& record : context.membership.records) {
    LeaseUpdate update{.term = term_, .stamp = context.now, .available = available_, .applied_everywhere = everywhere_};
    if (on_living_ > everywhere_) update.applied_on_living = on_living_;
    // A member acts on its catalog as soon as it has a lease, so that catalog must first prove to be the right one.
    const bool proved = !compares || digests.finding(record) == DigestComparison::Finding::Agrees;
    if (!proved) update.objection = digests.objection(record);
    if (proved) grant(update, record, context, limit);
    if (record.id == context.self.node) {
      // No other leader can replace a sole voter, so its lease never ends, and a stall does not pause its clients.
      if (configuration.voters() == 1 && update.lease_end != TimePoint()) update.lease_end = TimePoint::max();
      own = std::move(update);
      own.differing = differing;
      continue;
    }
    Holder& holder = holders_[record.id];
    const bool granted = update.lease_end != TimePoint();
    const bool awaited = holder.told_everywhere < std::min(holder.progress.awaited, everywhere_) ||
                         holder.told_on_living < std::min(holder.progress.awaited, on_living_);
    const PeerState* peer = context.peers.reached(record.id);
    const std::uint64_t connection = peer ? peer->serial : 0;
    update.wants_report = context.ticked || holder.greeted != connection;
    if (!update.wants_report && !changed && !awaited && granted == holder.granted) continue;
    const bool news = !proved || holder.greeted != connection || holder.told_compare_at != digests.index();
    if (compares && news) update.acknowledged = raft.match_index(record.id);
    if (peer && peer->identity.release.highest >= feature::catalog_digests) {
      if (news) update.compare_at = holder.told_compare_at = digests.index();
      update.differing = differing;
    }
    holder.greeted = connection;
    holder.granted = granted;
    holder.told_everywhere = everywhere_;
    holder.told_on_living = on_living_;
    send(record.id, std::move(update));
  }
  return own;
}

// The time by which every lease from this leader must end: one lease after a majority was last known to follow it. Any
// successor is elected after that moment and then waits out a whole lease, so no older lease is running when it acts.
TimePoint LeaseTable::authority_end(const ConsensusContext& context, const Configuration& configuration) {
  std::vector<TimePoint> followed;
  for (const Server& server : configuration.servers) {
    const bool self = server.id == context.self.node;
    if (server.voter) followed.push_back(self ? context.now : holders_[server.id].progress.update_stamp);
  }
  std::ranges::sort(followed, std::greater{});
  const TimePoint by_majority = followed[followed.size() / 2];
  return by_majority == TimePoint() ? by_majority : by_majority + context.timings.lease;
}

void LeaseTable::advance_everywhere(const ConsensusContext& context) {
  LogIndex lowest = context.applied;
  LogIndex lowest_living = context.applied;
  for (auto& [node, holder] : holders_) {
    const PeerState* peer = context.peers.find(node);
    if (peer && peer->exited) holder.lease_end = {};
    if (holder.lease_end <= context.now) continue;
    lowest = std::min(lowest, holder.progress.applied);
    if (!peer || !peer->dead) lowest_living = std::min(lowest_living, holder.progress.applied);
  }
  everywhere_ = std::max(everywhere_, lowest);
  on_living_ = std::max(on_living_, context.configuration.level() >= feature::replacements ? lowest_living : lowest);
}

// The lease is counted from the time that the holder put in its report, on its own clock. That is earlier than the
// report's arrival here, so the holder's lease ends first, and two nodes' clocks are never compared.
void LeaseTable::grant(LeaseUpdate& update, const MemberRecord& record, const ConsensusContext& context,
                       TimePoint authority_end) {
  Holder& holder = holders_[record.id];
  const TimePoint end = std::min(authority_end, holder.received + context.timings.lease);
  const bool available = std::ranges::count(available_, Incarnation{record.id, record.boot}) > 0;
  if (!available || holder.progress.boot != record.boot || end <= context.now) return;

  const Duration span = end - holder.received;
  holder.lease_end = std::max(holder.lease_end, holder.received + allowing_for_drift(span));
  update.lease_end = holder.progress.stamp + span;
  update.lease_needs = std::max(barrier_, on_living_);
}

}  // namespace warren::cluster
