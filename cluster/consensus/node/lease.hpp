// A member's side of the lease protocol: it keeps the leader's latest update, and decides when to report progress.
#pragma once

#include <optional>
#include <vector>

#include "cluster/consensus/consensus_context.hpp"

namespace warren::cluster {

class Lease {
 public:
  explicit Lease(Incarnation self) : self_(self) {}

  // Pass only updates from the leader of this node's current term.
  void on_lease_update(LeaseUpdate update);

  ApplyReport progress(Term term, const ConsensusContext& context, LogIndex awaited) const;

  // As progress(), but gives nothing unless the leader has asked for a report or there is something new to report.
  std::optional<ApplyReport> progress_due(Term term, const ConsensusContext& context, LogIndex awaited);

  // When the lease ends, for a node that has applied this much.
  TimePoint end(LogIndex applied);

  const std::vector<Incarnation>& available() const { return update_.available; }
  Term term() const { return update_.term; }
  const std::vector<NodeId>& differing() const { return update_.differing; }
  LogIndex compare_at() const { return update_.compare_at; }
  const std::string& objection() const { return update_.objection; }
  LogIndex applied_everywhere() const { return applied_everywhere_; }
  LogIndex applied_on_living() const { return applied_on_living_; }

 private:
  Incarnation self_;
  LeaseUpdate update_;
  TimePoint end_;
  LogIndex applied_everywhere_ = 0;
  LogIndex applied_on_living_ = 0;
  LogIndex applied_reported_ = 0;
  bool report_wanted_ = false;
};

}  // namespace warren::cluster
