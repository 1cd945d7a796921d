#include "cluster/consensus/node/lease.hpp"

#include <algorithm>

namespace warren::cluster {

void Lease::on_lease_update(LeaseUpdate update) {
  // Ignore an update that is slightly older than the last: it arrived out of order. Accept a much older one, because a
  // sole voter keeps its term through a restart, and its clock may then start anew.
  const Duration older_by = update_.stamp - update.stamp;
  if (update.term == update_.term && older_by > 0s && older_by < 1s) return;
  applied_everywhere_ = std::max(applied_everywhere_, update.applied_everywhere);
  applied_on_living_ = std::max({applied_on_living_, update.applied_on_living, applied_everywhere_});
  report_wanted_ = report_wanted_ || update.wants_report;
  if (std::ranges::count(update.available, self_) == 0) end_ = {};
  if (update.compare_at == 0 && update.term == update_.term)
    update.compare_at = update_.compare_at;  // It is sent only when it changes.
  update_ = std::move(update);
}

ApplyReport Lease::progress(Term term, const ConsensusContext& context, LogIndex awaited) const {
  const TimePoint acknowledged_stamp = update_.term == term ? update_.stamp : TimePoint();
  return {term, self_.boot, context.now, acknowledged_stamp, context.applied, awaited};
}

std::optional<ApplyReport> Lease::progress_due(Term term, const ConsensusContext& context, LogIndex awaited) {
  if (!report_wanted_ && context.applied == applied_reported_) return std::nullopt;
  report_wanted_ = false;
  applied_reported_ = context.applied;
  return progress(term, context, awaited);
}

TimePoint Lease::end(LogIndex applied) {
  const bool granted = update_.lease_end != TimePoint() && std::ranges::count(update_.available, self_) > 0;
  if (granted && applied >= update_.lease_needs) end_ = update_.lease_end;
  return end_;
}

}  // namespace warren::cluster
