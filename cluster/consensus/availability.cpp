#include "cluster/consensus/availability.hpp"

#include <algorithm>
#include <tuple>

#include "base/log.hpp"

namespace warren::cluster {
namespace {

constexpr int mutual_cut_ticks = 2;

bool says_it_reaches(NodeId from, NodeId to, const Situation& situation) {
  return std::ranges::count(situation.peers.find(from)->pulse.reaches, to) > 0;
}

}  // namespace

bool Availability::includes(const Seat& seat) const {
  return std::ranges::count(available_, Incarnation{seat.id, seat.boot}) > 0;
}

void Availability::judge(const Situation& situation, const LeaseTable& leases, const DigestComparison& digests) {
  if (situation.ticked) {
    applied_at_tick_.push_back(situation.applied);
    if (std::ssize(applied_at_tick_) > situation.silence_ticks() + 1) applied_at_tick_.pop_front();
  }
  std::vector<const Seat*> fit;
  for (const Seat& seat : situation.seating.seats) {
    if (fault_of(seat, situation, leases, digests).empty()) fit.push_back(&seat);
  }
  if (situation.ticked) age_cuts(fit, situation);
  const std::vector<const Seat*> chosen = connected_among(fit, situation);

  std::vector<Incarnation> next;
  for (const Seat& seat : situation.seating.seats) {
    if (std::ranges::count(chosen, &seat) > 0) {
      next.push_back({seat.id, seat.boot});
    } else if (includes(seat)) {
      const std::string_view fault = fault_of(seat, situation, leases, digests);
      log::info("{} is not available: {}", seat.name, fault.empty() ? "it is cut off from another member" : fault);
    }
  }
  available_ = std::move(next);
}

std::string_view Availability::fault_of(const Seat& seat, const Situation& situation, const LeaseTable& leases,
                                        const DigestComparison& digests) const {
  const PeerState* peer = situation.peers.reached(seat.id);
  if (!seat.voter) return "it has no vote yet";
  if (!peer) return "the leader cannot reach it";
  if (peer->identity.boot != seat.boot) return "it has restarted";
  if (peer->pulse.troubled) return "its message store is stuck or has failed";
  if (peer->pulse.stalled) return "its consensus thread has stalled";
  if (digests.finding(seat) == DigestComparison::Finding::Differs) return "its catalog differs from the majority's";
  // Until the history is full, a member that has not reported yet gets the benefit of the doubt.
  const bool judged = std::ssize(applied_at_tick_) > situation.silence_ticks();
  if (judged && leases.applied_by(seat.id) < applied_at_tick_.front()) return "it has fallen behind the log";
  return {};
}

void Availability::age_cuts(const std::vector<const Seat*>& fit, const Situation& situation) {
  auto before = std::exchange(cut_ticks_, {});
  for (const Seat* from : fit) {
    for (const Seat* to : fit) {
      const std::pair cut(from->id, to->id);
      if (from != to && !says_it_reaches(from->id, to->id, situation)) cut_ticks_[cut] = before[cut] + 1;
    }
  }
}

// A cut that only one end reports is usually the other end's death, which this node is about to notice too. Acting on
// it at once could punish the witness.
bool Availability::lasting_cut(NodeId a, NodeId b, const Situation& situation) const {
  const auto ticks = [this](NodeId from, NodeId to) {
    const auto found = cut_ticks_.find({from, to});
    return found == cut_ticks_.end() ? 0 : found->second;
  };
  const int forth = ticks(a, b);
  const int back = ticks(b, a);
  return std::min(forth, back) >= mutual_cut_ticks || std::max(forth, back) > situation.silence_ticks();
}

// Greedy: the leader, then those with the fewest cuts, and among them those who serve already, so that it is stable.
std::vector<const Seat*> Availability::connected_among(std::vector<const Seat*> fit, const Situation& situation) const {
  const std::vector<const Seat*> all = fit;
  std::ranges::sort(fit, {}, [&](const Seat* seat) {
    const auto cuts =
        std::ranges::count_if(all, [&](const Seat* other) { return lasting_cut(seat->id, other->id, situation); });
    return std::tuple(seat->id != situation.self.node, cuts, !includes(*seat), std::string_view(seat->name));
  });
  std::vector<const Seat*> chosen;
  for (const Seat* seat : fit) {
    const auto clashes = [&](const Seat* other) {
      if (includes(*seat)) return lasting_cut(seat->id, other->id, situation);
      return !says_it_reaches(seat->id, other->id, situation) || !says_it_reaches(other->id, seat->id, situation);
    };
    if (std::ranges::none_of(chosen, clashes)) chosen.push_back(seat);
  }
  return chosen;
}

}  // namespace warren::cluster
