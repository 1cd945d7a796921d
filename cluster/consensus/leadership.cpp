#include "cluster/consensus/leadership.hpp"
#include "cluster/consensus/level_raise.hpp"

namespace warren::cluster {
namespace {

// A non-voter that is no further behind than this will not hold commits up once it votes.
constexpr LogIndex promotion_lag_entries = 32;

// Reading the whole state is costly, and a member needs time to take it in.
constexpr Duration refill_interval = 2s;

}  // namespace

Leadership::Leadership(RaftCore& raft, const Situation& situation, std::vector<Incarnation> last_verdict)
    : raft_(raft),
      term_(raft.state().term),
      leases_(term_, raft.barrier_index(), situation),
      availability_(std::move(last_verdict)) {}

void Leadership::on_progress(NodeId from, const ApplyReport& progress, const Situation& situation) {
  leases_.on_progress(from, progress, situation.now);
  if (progress.digest) digests_.on_report({from, progress.boot}, *progress.digest, situation);
}

bool Leadership::steer(const Situation& situation) {
  if (const NodeId next = successor(situation)) return raft_.transfer_to(next, situation.now);

  std::optional<Configuration> next = with_removal(situation);
  if (!next) next = with_promotion(situation);
  if (!next) next = with_applicant(situation);
  if (!next) next = with_higher_level(situation);
  if (!next) return false;
  next->time = situation.wall_time;
  return raft_.reconfigure(std::move(*next), situation.now);
}

Verdict Leadership::renew_leases(const Situation& situation, const IndexedDigest& digest, const SendMessage& send) {
  const bool round_due = situation.ticked || digests_.index() == 0;
  if (round_due && situation.configuration.level() >= level_2) digests_.open_round(digest, situation);
  const Configuration& configuration = raft_.state().configuration();
  // Without a majority it is this node that is cut off, and it has no standing to judge the others.
  if (situation.reaches_majority(configuration)) availability_.judge(situation, leases_, digests_);
  return leases_.renew(situation, raft_, availability_.available(), digests_, send);
}

std::vector<NodeId> Leadership::take_refills(const Situation& situation) {
  using enum DigestComparison::Finding;
  std::vector<NodeId> members;
  if (situation.now < next_refill_ || digests_.finding(*situation.seating.find(situation.self.node)) != Agrees)
    return members;
  for (const Seat& seat : situation.seating.seats) {
    if (digests_.finding(seat) == Differs && situation.reaches(seat.id)) members.push_back(seat.id);
  }
  if (!members.empty()) next_refill_ = situation.now + refill_interval;
  return members;
}

NodeId Leadership::successor(const Situation& situation) const {
  const auto wants_out = [&](const Seat& seat) {
    const PeerState* peer = situation.peers.reached(seat.id);
    return seat.leaving || !peer || peer->pulse.stopping || peer->pulse.troubled ||
           digests_.finding(seat) == DigestComparison::Finding::Differs;
  };
  NodeId best;
  if (!wants_out(*situation.seating.find(situation.self.node))) return best;
  for (const Seat& seat : situation.seating.seats) {
    if (wants_out(seat) || !availability_.includes(seat)) continue;
    if (!best || raft_.match_index(seat.id) > raft_.match_index(best)) best = seat.id;
  }
  return best;
}

std::optional<Configuration> Leadership::with_removal(const Situation& situation) const {
  const Configuration& current = raft_.state().configuration();
  for (const Seat& seat : situation.seating.seats) {
    if (!seat.leaving || seat.id == situation.self.node || !current.find(seat.id)) continue;
    Configuration next = current.without(seat.id);
    if (situation.reaches_majority(next)) return next;
  }
  for (const Seat& seat : situation.seating.displaced) {
    if (seat.leaving && current.displaces(seat.id)) return current.without(seat.id);
  }
  return std::nullopt;
}

std::optional<Configuration> Leadership::with_promotion(const Situation& situation) const {
  const RaftState& state = raft_.state();
  for (const Seat& seat : situation.seating.seats) {
    const PeerState* peer = situation.peers.reached(seat.id);
    if (seat.voter || seat.leaving || !peer || peer->identity.boot != seat.boot) continue;
    const LogIndex match = raft_.match_index(seat.id);
    if (match < state.applied.configuration_index || match + promotion_lag_entries < state.last_index()) continue;
    Configuration next = state.configuration();
    for (Server& server : next.servers) server.voter = server.voter || server.id == seat.id;
    return next;
  }
  return std::nullopt;
}

std::optional<Configuration> Leadership::with_applicant(const Situation& situation) {
  const Configuration& current = raft_.state().configuration();
  // A displaced member believes that it still belongs, so it does not ask.
  for (const Seat& seat : situation.seating.displaced) {
    if (!seat.leaving) applicants_[seat.id] = situation.now;
  }
  std::erase_if(applicants_, [&](const auto& applicant) {
    const auto& [node, asked_at] = applicant;
    if (situation.now - asked_at > 2 * situation.timings.heartbeat) return true;
    const PeerState* peer = situation.peers.reached(node);
    return current.find(node) || situation.seating.former.contains(node) || !peer || peer->pulse.stalled ||
           peer->identity.release.highest < current.level();
  });
  for (const auto& [node, asked_at] : applicants_) {
    const Identity& identity = situation.peers.find(node)->identity;
    const auto namesake = std::ranges::find(current.servers, identity.name, &Server::name);
    if (namesake == current.servers.end()) {
      Configuration next = current.without(node);
      next.servers.push_back({node, identity.name, identity.address});
      return next;
    }
    const Seat* holder = situation.seating.find(namesake->id);
    if (!holder || situation.holds_its_name(*holder)) continue;
    // The applicant knows nothing of the votes that the member of its name cast, so it cannot stand in for it. That
    // member's disk may be lost, or merely not mounted.
    Configuration next = current.without(namesake->id);
    if (holder->boot && current.level() >= level_2) next.displaced.push_back(namesake->id);
    return next;
  }
  return std::nullopt;
}

std::optional<Configuration> Leadership::with_higher_level(const Situation& situation) const {
  const Configuration& current = raft_.state().configuration();
  const FeatureLevel level = attainable_level(current, situation.peers);
  if (level == current.level()) return std::nullopt;
  Configuration next = current;
  next.set_level(level);
  return next;
}

}  // namespace warren::cluster
