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
  // Starts from the members that the previous leader found available, so that a change of leader by itself takes no
  // member out of service.
  explicit Availability(std::vector<Incarnation> inherited) : available_(std::move(inherited)) {}

  void judge(const ConsensusContext& context, const LeaseTable& leases, const DigestComparison& digests);
  const std::vector<Incarnation>& available() const { return available_; }
  bool includes(const MemberRecord& record) const;

 private:
  // Why the member cannot serve, apart from cut connections to other members. Empty if it can.
  std::string_view fault_of(const MemberRecord& record, const ConsensusContext& context, const LeaseTable& leases,
                            const DigestComparison& digests) const;
  void age_cuts(const std::vector<const MemberRecord*>& fit, const ConsensusContext& context);
  bool lasting_cut(NodeId a, NodeId b, const ConsensusContext& context) const;
  std::vector<const MemberRecord*> connected_among(std::vector<const MemberRecord*> fit,
                                                   const ConsensusContext& context) const;

  std::vector<Incarnation> available_;
  // This node's applied index at each heartbeat of the last ClusterTimings::silence.
  std::deque<LogIndex> applied_at_tick_;
  // For how many heartbeats the first node has not reached the second.
  std::map<std::pair<NodeId, NodeId>, int> cut_ticks_;
};

}  // namespace warren::cluster
