// Starts an election as soon as a majority agrees that there is no leader, instead of waiting for Raft's timers. Only
// the node with the best log stands, so that the vote does not split.
#pragma once

#include <map>

#include "cluster/consensus/consensus_context.hpp"
#include "cluster/consensus/raft/raft_core.hpp"

namespace warren::cluster {

class FastElection {
 public:
  explicit FastElection(RaftCore& raft) : raft_(raft), term_(raft.state().term) {}

  void on_leader_lost(NodeId from, const LeaderLost& notice, TimePoint now) { notices_[from] = {notice.last, now}; }

  void update(const ConsensusContext& context, const SendMessage& send);

 private:
  struct Notice {
    LogPosition last;
    TimePoint received;
  };

  bool leader_is_lost(const ConsensusContext& context) const;
  bool should_stand(const ConsensusContext& context) const;

  RaftCore& raft_;
  std::map<NodeId, Notice> notices_;
  Term term_;
  TimePoint election_ends_;  // Until then an election may be under way, waiting for slow disks.
  TimePoint next_campaign_;
  bool lost_ = false;
};

}  // namespace warren::cluster
