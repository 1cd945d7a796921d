#include "cluster/consensus/leadership.hpp"
#include "cluster/consensus/level_raise.hpp"

namespace warren::cluster {
namespace {

// A non-voter that is no further behind than this will not hold commits up once it votes.
constexpr LogIndex promotion_lag_entries = 32;

}  // namespace

Leadership::Leadership(RaftCore& raft, const Situation& situation, std::vector<Incarnation> last_verdict)
    : raft_(raft),
      term_(raft.state().term),
      leases_(term_, raft.barrier_index(), situation),
      availability_(std::move(last_verdict)) {}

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

Verdict Leadership::renew_leases(const Situation& situation, const SendMessage& send) {
  const Configuration& configuration = raft_.state().configuration();
  // Without a majority it is this node that is cut off, and it has no standing to judge the others.
  if (situation.reaches_majority(configuration)) availability_.judge(situation, leases_);
  return leases_.renew(situation, configuration, availability_.available(), send);
}

NodeId Leadership::successor(const Situation& situation) const {
  const auto wants_out = [&](const Seat& seat) {
    const PeerState* peer = situation.peers.reached(seat.id);
    return seat.leaving || !peer || peer->pulse.stopping || peer->pulse.troubled;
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
  std::erase_if(applicants_, [&](NodeId node) {
    const PeerState* peer = situation.peers.reached(node);
    return current.find(node) || situation.seating.former.contains(node) || !peer ||
           peer->identity.release.highest < current.level();
  });
  for (const NodeId node : applicants_) {
    const Identity& identity = situation.peers.find(node)->identity;
    const auto namesake = std::ranges::find(current.servers, identity.name, &Server::name);
    if (namesake == current.servers.end()) {
      Configuration next = current;
      next.servers.push_back({node, identity.name, identity.address});
      return next;
    }
    // The member of that name has lost its disk, and with it the votes that it cast. It must never vote again.
    if (!situation.reaches(namesake->id)) return current.without(namesake->id);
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
