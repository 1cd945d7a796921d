// Starts an election as soon as a majority agrees that there is no leader, instead of waiting for Raft's timers. Only
// the node with the best log stands, so that the vote does not split.
#pragma once

#include <map>

#include "cluster/consensus/raft_core.hpp"
#include "cluster/consensus/situation.hpp"

namespace warren::cluster {

class Succession {
 public:
  explicit Succession(RaftCore& raft) : raft_(raft), term_(raft.state().term) {}

  void on_leader_lost(NodeId from, const LeaderLost& notice, TimePoint now) { notices_[from] = {notice.last, now}; }

  void update(const Situation& situation, const SendMessage& send);

 private:
  struct Notice {
    LogPosition last;
    TimePoint received;
  };

  bool leader_is_lost(const Situation& situation) const;
  bool should_stand(const Situation& situation) const;

  RaftCore& raft_;
  std::map<NodeId, Notice> notices_;
  Term term_;
  TimePoint patient_until_;  // An election is under way, and may wait for slow disks.
  TimePoint next_campaign_;
  bool lost_ = false;
};

}  // namespace warren::cluster
