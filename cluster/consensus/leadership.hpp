// What a node does only while it leads Raft: it changes the membership, judges who is available and
// grants leases. It lasts from the moment that its barrier is applied to the end of its term.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "cluster/consensus/availability.hpp"
#include "cluster/consensus/lease_table.hpp"
#include "cluster/consensus/raft_core.hpp"

namespace warren::cluster {

class Leadership {
 public:
  Leadership(RaftCore& raft, const Situation& situation, std::vector<Incarnation> last_verdict);

  Term term() const { return term_; }

  void on_progress(NodeId from, const ApplyReport& progress, const Situation& situation);
  void on_knock(NodeId from, TimePoint now) { applicants_[from] = now; }

  // Passes the leadership on if this node should not keep it, or else changes the membership if that is due. Returns
  // whether it gave Raft any input.
  bool steer(const Situation& situation);

  // While it is, proposals wait, so that the successor can catch up.
  bool handing_over(const Situation& situation) const { return static_cast<bool>(successor(situation)); }

  // `digest` is this node's, at all that it has applied. Returns this node's own verdict.
  Verdict renew_leases(const Situation& situation, const IndexedDigest& digest, const SendMessage& send);

  // The members that should be sent this node's state now, because theirs has proved to be wrong.
  std::vector<NodeId> take_refills(const Situation& situation);

 private:
  NodeId successor(const Situation& situation) const;
  std::optional<Configuration> with_removal(const Situation& situation) const;
  std::optional<Configuration> with_promotion(const Situation& situation) const;
  std::optional<Configuration> with_applicant(const Situation& situation);
  std::optional<Configuration> with_higher_level(const Situation& situation) const;

  RaftCore& raft_;
  Term term_;
  LeaseTable leases_;
  Availability availability_;
  DigestComparison digests_;
  std::map<NodeId, TimePoint> applicants_;  // With when each last asked. One that stops asking has given up.
  TimePoint next_refill_;
};

}  // namespace warren::cluster
