#include "cluster/consensus/leader/availability.hpp"

#include <algorithm>
#include <tuple>

#include "base/log.hpp"

namespace warren::cluster {
namespace {

constexpr int mutual_cut_ticks = 2;

bool says_it_reaches(NodeId from, NodeId to, const ConsensusContext& context) {
  return std::ranges::count(context.peers.find(from)->heartbeat.reaches, to) > 0;
}

}  // namespace

bool Availability::includes(const MemberRecord& record) const {
  return std::ranges::count(available_, Incarnation{record.id, record.boot}) > 0;
}

void Availability::judge(const ConsensusContext& context, const LeaseTable& leases, const DigestComparison& digests) {
  if (context.ticked) {
    applied_at_tick_.push_back(context.applied);
    if (std::ssize(applied_at_tick_) > context.silence_ticks() + 1) applied_at_tick_.pop_front();
  }
  std::vector<const MemberRecord*> fit;
  for (const MemberRecord& record : context.membership.records) {
    if (fault_of(record, context, leases, digests).empty()) fit.push_back(&record);
  }
  if (context.ticked) age_cuts(fit, context);
  const std::vector<const MemberRecord*> chosen = connected_among(fit, context);

  std::vector<Incarnation> next;
  for (const MemberRecord& record : context.membership.records) {
    if (std::ranges::count(chosen, &record) > 0) {
      next.push_back({record.id, record.boot});
    } else if (includes(record)) {
      const std::string_view fault = fault_of(record, context, leases, digests);
      log::info("{} is not available: {}", record.name, fault.empty() ? "it is cut off from another member" : fault);
    }
  }
  available_ = std::move(next);
}

std::string_view Availability::fault_of(const MemberRecord& record, const ConsensusContext& context,
                                        const LeaseTable& leases, const DigestComparison& digests) const {
  const PeerState* peer = context.peers.reached(record.id);
  if (!record.voter) return "it has no vote yet";
  if (!peer) return "the leader cannot reach it";
  if (peer->identity.boot != record.boot) return "it has restarted";
  if (peer->heartbeat.troubled) return "its message store is stuck or has failed, or it cannot use the catalog";
  if (peer->heartbeat.stalled) return "its consensus thread has stalled";
  if (digests.is_barred(record)) return "its catalog differs from the majority's";
  // During the leader's first second there is no earlier index to compare with, so no member counts as behind.
  const bool judged = std::ssize(applied_at_tick_) > context.silence_ticks();
  if (judged && leases.applied_by(record.id) < applied_at_tick_.front()) return "it has fallen behind the log";
  return {};
}

void Availability::age_cuts(const std::vector<const MemberRecord*>& fit, const ConsensusContext& context) {
  auto before = std::exchange(cut_ticks_, {});
  for (const MemberRecord* from : fit) {
    for (const MemberRecord* to : fit) {
      const std::pair cut(from->id, to->id);
      if (from != to && !says_it_reaches(from->id, to->id, context)) cut_ticks_[cut] = before[cut] + 1;
    }
  }
}

// Whether two members have been unable to reach each other for long enough to act on. When only one end reports a cut,
// the other has usually just died. Acting at once could take the surviving end out of service.
bool Availability::lasting_cut(NodeId a, NodeId b, const ConsensusContext& context) const {
  const auto ticks = [this](NodeId from, NodeId to) {
    const auto found = cut_ticks_.find({from, to});
    return found == cut_ticks_.end() ? 0 : found->second;
  };
  const int forth = ticks(a, b);
  const int back = ticks(b, a);
  return std::min(forth, back) >= mutual_cut_ticks || std::max(forth, back) > context.silence_ticks();
}

// Picks members that all reach each other, greedily: the leader, then those with the fewest cuts. Among equals, those
// that already serve come first, so that the choice does not flap.
std::vector<const MemberRecord*> Availability::connected_among(std::vector<const MemberRecord*> fit,
                                                               const ConsensusContext& context) const {
  const std::vector<const MemberRecord*> all = fit;
  std::ranges::sort(fit, {}, [&](const MemberRecord* record) {
    const auto cuts = std::ranges::count_if(
        all, [&](const MemberRecord* other) { return lasting_cut(record->id, other->id, context); });
    return std::tuple(record->id != context.self.node, cuts, !includes(*record), std::string_view(record->name));
  });
  std::vector<const MemberRecord*> chosen;
  for (const MemberRecord* record : fit) {
    const auto clashes = [&](const MemberRecord* other) {
      if (includes(*record)) return lasting_cut(record->id, other->id, context);
      return !says_it_reaches(record->id, other->id, context) || !says_it_reaches(other->id, record->id, context);
    };
    if (std::ranges::none_of(chosen, clashes)) chosen.push_back(record);
  }
  return chosen;
}

}  // namespace warren::cluster
