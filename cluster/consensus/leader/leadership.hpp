// What a node does only while it leads Raft: it changes the membership, judges who is available and
// grants leases. It lasts from the moment that its barrier is applied to the end of its term.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "cluster/consensus/leader/availability.hpp"
#include "cluster/consensus/leader/lease_table.hpp"
#include "cluster/consensus/raft/raft_core.hpp"

namespace warren::cluster {

class Leadership {
 public:
  Leadership(RaftCore& raft, const ConsensusContext& context, std::vector<Incarnation> last_available);

  Term term() const { return term_; }

  void on_progress(NodeId from, const ApplyReport& progress, const ConsensusContext& context);
  void on_join_request(NodeId from, TimePoint now) { applicants_[from] = now; }

  // Passes the leadership on if this node should not keep it, or else changes the membership if that is due. Returns
  // whether it gave Raft any input.
  bool steer(const ConsensusContext& context);

  // Whether the leadership is about to pass to another node. Proposals wait meanwhile, so that it can catch up.
  bool handing_over(const ConsensusContext& context) const { return static_cast<bool>(successor(context)); }

  // Sends the members their lease updates, and returns this node's own. `digest` is of this node's applied state.
  LeaseUpdate renew_leases(const ConsensusContext& context, const IndexedDigest& digest, const SendMessage& send);

  // The members that should be sent this node's state now, because theirs has proved to be wrong.
  std::vector<NodeId> take_replacements(const ConsensusContext& context);

 private:
  NodeId successor(const ConsensusContext& context) const;
  std::optional<Configuration> with_removal(const ConsensusContext& context) const;
  std::optional<Configuration> with_promotion(const ConsensusContext& context) const;
  std::optional<Configuration> with_applicant(const ConsensusContext& context);
  std::optional<Configuration> with_higher_level(const ConsensusContext& context) const;

  RaftCore& raft_;
  Term term_;
  LeaseTable leases_;
  Availability availability_;
  DigestComparison digests_;
  // Nodes that want to join, and when each last asked. One that stops asking is forgotten.
  std::map<NodeId, TimePoint> applicants_;
  TimePoint next_replacement_;
};

}  // namespace warren::cluster
