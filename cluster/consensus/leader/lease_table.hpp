// The leader's side of the lease protocol, for one term: whose lease may still run, and so how much of the log every
// serving node has applied.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "cluster/consensus/consensus_context.hpp"
#include "cluster/consensus/leader/digest_comparison.hpp"
#include "cluster/consensus/raft/raft_core.hpp"

namespace warren::cluster {

class LeaseTable {
 public:
  // Assumes that every member holds a lease from an earlier leader, which runs for a whole lease from now.
  LeaseTable(Term term, LogIndex barrier, const ConsensusContext& context);

  void on_progress(NodeId from, const ApplyReport& progress, TimePoint now);
  LogIndex applied_by(NodeId node) const;

  // Renews leases, and sends a lease update to each member that has something to learn. Returns this node's own.
  LeaseUpdate renew(const ConsensusContext& context, const RaftCore& raft, const std::vector<Incarnation>& available,
                    const DigestComparison& digests, const SendMessage& send);

 private:
  struct Holder {
    ApplyReport progress;
    TimePoint received;
    TimePoint lease_end;                   // On this node's clock. Never earlier than the end that the holder knows.
    std::optional<std::uint64_t> greeted;  // The serial of the connection on which it was last sent a lease update.
    LogIndex told_compare_at = 0;
    bool granted = false;  // Whether the last update granted it a lease.
    LogIndex told_everywhere = 0;
    LogIndex told_on_living = 0;
  };

  TimePoint authority_end(const ConsensusContext& context, const Configuration& configuration);
  void advance_everywhere(const ConsensusContext& context);
  void grant(LeaseUpdate& update, const MemberRecord& record, const ConsensusContext& context, TimePoint authority_end);

  Term term_;
  LogIndex barrier_;
  LogIndex everywhere_ = 0;
  LogIndex on_living_ = 0;  // Never below everywhere_.
  std::map<NodeId, Holder> holders_;
  std::vector<Incarnation> available_;
};

}  // namespace warren::cluster
