#include "cluster/consensus/leader/leadership.hpp"
#include <algorithm>
#include "cluster/consensus/membership/level_raise.hpp"

namespace warren::cluster {
namespace {

// A non-voter that is no further behind than this will not hold commits up once it votes.
constexpr LogIndex promotion_lag_entries = 32;

// The least time between replacements. Reading the whole state is costly, and a member needs time to install it.
constexpr Duration replacement_interval = 2s;

}  // namespace

Leadership::Leadership(RaftCore& raft, const ConsensusContext& context, std::vector<Incarnation> last_available)
    : raft_(raft),
      term_(raft.state().term),
      leases_(term_, raft.barrier_index(), context),
      availability_(std::move(last_available)) {}

void Leadership::on_progress(NodeId from, const ApplyReport& progress, const ConsensusContext& context) {
  leases_.on_progress(from, progress, context.now);
  if (progress.digest) digests_.on_report({from, progress.boot}, *progress.digest, context);
}

bool Leadership::steer(const ConsensusContext& context) {
  if (const NodeId next = successor(context)) return raft_.transfer_to(next, context.now);

  std::optional<Configuration> next = with_removal(context);
  if (!next) next = with_promotion(context);
  if (!next) next = with_applicant(context);
  if (!next) next = with_higher_level(context);
  if (!next) return false;
  next->time = context.wall_time;
  return raft_.reconfigure(std::move(*next), context.now);
}

LeaseUpdate Leadership::renew_leases(const ConsensusContext& context, const IndexedDigest& digest,
                                     const SendMessage& send) {
  const bool round_due = context.ticked || digests_.index() == 0;
  const bool compares = attainable_level(context.configuration, context) >= feature::catalog_digests;
  if (round_due && compares) digests_.open_round(digest, context);
  const Configuration& configuration = raft_.state().configuration();
  // Without a majority it is this node that is cut off, so it cannot tell which of the others are available.
  if (context.reaches_majority(configuration)) availability_.judge(context, leases_, digests_);
  return leases_.renew(context, raft_, availability_.available(), digests_, send);
}

std::vector<NodeId> Leadership::take_replacements(const ConsensusContext& context) {
  using enum DigestComparison::Finding;
  std::vector<NodeId> members;
  if (context.now < next_replacement_ || digests_.finding(*context.membership.find(context.self.node)) != Agrees)
    return members;
  for (const MemberRecord& record : context.membership.records) {
    if (digests_.is_barred(record) && context.reaches(record.id)) members.push_back(record.id);
  }
  if (!members.empty()) next_replacement_ = context.now + replacement_interval;
  return members;
}

NodeId Leadership::successor(const ConsensusContext& context) const {
  const auto wants_out = [&](const MemberRecord& record) {
    const PeerState* peer = context.peers.reached(record.id);
    return record.leaving || !peer || peer->heartbeat.stopping || peer->heartbeat.troubled ||
           digests_.is_barred(record);
  };
  NodeId best;
  if (!wants_out(*context.membership.find(context.self.node))) return best;
  for (const MemberRecord& record : context.membership.records) {
    if (wants_out(record) || !availability_.includes(record)) continue;
    if (!best || raft_.match_index(record.id) > raft_.match_index(best)) best = record.id;
  }
  return best;
}

std::optional<Configuration> Leadership::with_removal(const ConsensusContext& context) const {
  const Configuration& current = raft_.state().configuration();
  for (const MemberRecord& record : context.membership.records) {
    if (!record.leaving || record.id == context.self.node || !current.find(record.id)) continue;
    Configuration next = current.without(record.id);
    if (context.reaches_majority(next)) return next;
  }
  for (const MemberRecord& record : context.membership.displaced) {
    if (record.leaving && current.displaces(record.id)) return current.without(record.id);
  }
  return std::nullopt;
}

std::optional<Configuration> Leadership::with_promotion(const ConsensusContext& context) const {
  const RaftState& state = raft_.state();
  for (const MemberRecord& record : context.membership.records) {
    const PeerState* peer = context.peers.reached(record.id);
    if (record.voter || record.leaving || !peer || peer->identity.boot != record.boot) continue;
    const LogIndex match = raft_.match_index(record.id);
    if (match < state.applied.configuration_index || match + promotion_lag_entries < state.last_index()) continue;
    Configuration next = state.configuration();
    for (Server& server : next.servers) server.voter = server.voter || server.id == record.id;
    return next;
  }
  return std::nullopt;
}

std::optional<Configuration> Leadership::with_applicant(const ConsensusContext& context) {
  const Configuration& current = raft_.state().configuration();
  // A displaced member that returns believes that it is still a member, and sends no join request. Make one for it.
  for (const MemberRecord& record : context.membership.displaced) {
    if (!record.leaving) applicants_[record.id] = context.now;
  }
  std::erase_if(applicants_, [&](const auto& applicant) {
    const auto& [node, asked_at] = applicant;
    if (context.now - asked_at > 2 * context.timings.heartbeat) return true;
    const PeerState* peer = context.peers.reached(node);
    return current.find(node) || context.membership.former.contains(node) || !peer || peer->heartbeat.stalled ||
           peer->identity.release.highest < current.level();
  });
  for (const auto& [node, asked_at] : applicants_) {
    const Identity& identity = context.peers.find(node)->identity;
    const auto namesake = std::ranges::find(current.servers, identity.name, &Server::name);
    if (namesake == current.servers.end()) {
      Configuration next = current.without(node);
      next.servers.push_back({node, identity.name, identity.address});
      return next;
    }
    const MemberRecord* holder = context.membership.find(namesake->id);
    if (!holder || context.holds_its_name(*holder)) continue;
    // The applicant knows nothing of the votes that the earlier member of its name cast, so it must join as a new
    // member. The earlier one is remembered as displaced, because its disk may be merely unmounted rather than lost.
    Configuration next = current.without(namesake->id);
    if (!context.reaches_majority(next)) continue;  // It could never commit, and would block all that follows.
    if (holder->boot && current.level() >= feature::displaced_members) next.displaced.push_back(namesake->id);
    return next;
  }
  return std::nullopt;
}

std::optional<Configuration> Leadership::with_higher_level(const ConsensusContext& context) const {
  const Configuration& current = raft_.state().configuration();
  const FeatureLevel level = attainable_level(current, context);
  if (level == current.level()) return std::nullopt;
  // From level 2 the majority's catalog overwrites any other, which would discard queues that only the other has.
  const auto agrees = [this](const MemberRecord& record) {
    return digests_.finding(record) == DigestComparison::Finding::Agrees;
  };
  if (!std::ranges::all_of(context.membership.records, agrees)) return std::nullopt;
  Configuration next = current;
  next.set_level(level);
  return next;
}

}  // namespace warren::cluster
