// The proposals that have reached the leader and are not in its log yet. It appends them in order and in batches. A
// command that the state machine must decide first waits, and holds up those behind it, until the leader has applied
// all that the decision depends on. So a decision is never out of date when its command is applied.
#pragma once

#include <deque>
#include <vector>

#include "cluster/consensus/consensus_context.hpp"
#include "cluster/consensus/raft/raft_core.hpp"
#include "cluster/consensus/state_machine.hpp"

namespace warren::cluster {

class ProposalInbox {
 public:
  explicit ProposalInbox(const StateMachine& machine) : machine_(machine) {}

  // Fails at a command that cannot be read, which therefore never enters the log.
  Result<> add(std::vector<Proposal> proposals);

  // Appends the proposals that are ready. A node that does not lead drops them instead, and their proposers send them
  // again when they learn who leads.
  void append_to(RaftCore& raft, const ConsensusContext& context);

  // Whether append_to() would make progress.
  bool ready(LogIndex applied) const { return !waiting_.empty() && applied >= blocked_until_; }

 private:
  struct Waiting {
    Proposal proposal;
    Dependence dependence = Dependence::None;
  };

  LogIndex needed_for(Dependence dependence, const RaftCore& raft) const;
  void flush(RaftCore& raft, TimePoint now);

  const StateMachine& machine_;
  std::deque<Waiting> waiting_;
  std::vector<Proposal> batch_;
  std::size_t batch_bytes_ = 0;
  LogIndex rules_changed_at_ = 0;
  LogIndex blocked_until_ = 0;
};

}  // namespace warren::cluster
