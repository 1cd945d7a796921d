// The leader's judgement of which members may serve: those that are up, keep up, and all reach each other.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "cluster/consensus/consensus_context.hpp"
#include "cluster/consensus/leader/lease_table.hpp"

namespace warren::cluster {

class Availability {
 public:
  // It starts from the last lease update that this node heard, so that a change of leader changes nothing by itself.
  explicit Availability(std::vector<Incarnation> inherited) : available_(std::move(inherited)) {}

  void judge(const ConsensusContext& context, const LeaseTable& leases, const DigestComparison& digests);
  const std::vector<Incarnation>& available() const { return available_; }
  bool includes(const MemberRecord& record) const;

 private:
  // Empty if nothing is wrong with the member taken by itself.
  std::string_view fault_of(const MemberRecord& record, const ConsensusContext& context, const LeaseTable& leases,
                            const DigestComparison& digests) const;
  void age_cuts(const std::vector<const MemberRecord*>& fit, const ConsensusContext& context);
  bool lasting_cut(NodeId a, NodeId b, const ConsensusContext& context) const;
  std::vector<const MemberRecord*> connected_among(std::vector<const MemberRecord*> fit,
                                                   const ConsensusContext& context) const;

  std::vector<Incarnation> available_;
  std::deque<LogIndex> applied_at_tick_;                // By this node, over the last span of silence.
  std::map<std::pair<NodeId, NodeId>, int> cut_ticks_;  // For how long the first has not reached the second.
};

}  // namespace warren::cluster
