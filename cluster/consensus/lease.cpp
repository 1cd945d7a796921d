#include "cluster/consensus/lease.hpp"

#include <algorithm>

namespace warren::cluster {

void Lease::on_verdict(Verdict verdict) {
  // One that was overtaken on its way is a moment older. A sole voter's clock may start anew within its term.
  const Duration older_by = verdict_.stamp - verdict.stamp;
  if (verdict.term == verdict_.term && older_by > 0s && older_by < 1s) return;
  applied_everywhere_ = std::max(applied_everywhere_, verdict.applied_everywhere);
  report_wanted_ = report_wanted_ || verdict.wants_report;
  if (std::ranges::count(verdict.available, self_) == 0) end_ = {};
  if (verdict.compare_at == 0) verdict.compare_at = verdict_.compare_at;  // It is sent only when it changes.
  verdict_ = std::move(verdict);
}

ApplyReport Lease::progress(Term term, const Situation& situation, LogIndex awaited) const {
  const TimePoint echo = verdict_.term == term ? verdict_.stamp : TimePoint();
  return {term, self_.boot, situation.now, echo, situation.applied, awaited};
}

std::optional<ApplyReport> Lease::progress_due(Term term, const Situation& situation, LogIndex awaited) {
  if (!report_wanted_ && situation.applied == applied_reported_) return std::nullopt;
  report_wanted_ = false;
  applied_reported_ = situation.applied;
  return progress(term, situation, awaited);
}

TimePoint Lease::end(LogIndex applied) {
  const bool granted = verdict_.lease_end != TimePoint() && std::ranges::count(verdict_.available, self_) > 0;
  if (granted && applied >= verdict_.lease_needs) end_ = verdict_.lease_end;
  return end_;
}

}  // namespace warren::cluster
