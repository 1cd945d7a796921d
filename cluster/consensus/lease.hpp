// One node's side of the lease protocol: it keeps the leader's latest verdict, and says when to report progress.
#pragma once

#include <optional>
#include <vector>

#include "cluster/consensus/situation.hpp"

namespace warren::cluster {

class Lease {
 public:
  explicit Lease(Incarnation self) : self_(self) {}

  // Only from the leader of this node's current term.
  void on_verdict(Verdict verdict);

  ApplyReport progress(Term term, const Situation& situation, LogIndex awaited) const;

  // As progress(), but only if the leader asked or there is news.
  std::optional<ApplyReport> progress_due(Term term, const Situation& situation, LogIndex awaited);

  // When the lease ends, for a node that has applied this much.
  TimePoint end(LogIndex applied);

  const std::vector<Incarnation>& available() const { return verdict_.available; }
  Term term() const { return verdict_.term; }
  LogIndex compare_at() const { return verdict_.compare_at; }
  const std::string& objection() const { return verdict_.objection; }
  LogIndex applied_everywhere() const { return applied_everywhere_; }

 private:
  Incarnation self_;
  Verdict verdict_;
  TimePoint end_;
  LogIndex applied_everywhere_ = 0;
  LogIndex applied_reported_ = 0;
  bool report_wanted_ = false;
};

}  // namespace warren::cluster
