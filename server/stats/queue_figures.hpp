// What one node knows of every queue's counts, rates and past, wherever the masters are and were. A tick costs only
// what changed.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "server/queue/queue_report.hpp"
#include "server/stats/meter.hpp"
#include "server/stats/timeline.hpp"

namespace warren::server {

struct QueueFigures {
  QueueReport report;  // The latest.

  // Unlike the report's counters, these run on through a change of master.
  Meter published;
  Meter delivered;
  Meter fetched;
  Meter acknowledged;
  Meter redelivered;
  Meter dead_lettered;
  Meter duplicates;

  double ready_rate = 0;  // Negative while it shrinks.
  double unacknowledged_rate = 0;
  Timeline timeline;

  std::uint64_t messages() const { return report.ready + report.unacknowledged; }
  double growth_rate() const { return ready_rate + unacknowledged_rate; }

  // At the pace of the last ten seconds. Nothing unless it is shrinking.
  std::optional<double> seconds_to_drain(std::chrono::seconds now) const;
};

class QueueMeters {
 public:
  void update(QueueReport report, Continuity continuity);
  void forget(QueueId queue);
  void forget_if(const std::function<bool(QueueId)>& deleted);
  void tick(std::chrono::seconds now, double elapsed_seconds);

  // All zeros for a queue that no master has reported. Statistics::freshness_of() says whether they can be shown.
  const QueueFigures& of(QueueId queue) const;

  // The sum of all queues. Its report has depths only.
  const QueueFigures& total() const { return total_; }

  // How often a queue has been reported in a later epoch than before.
  std::uint64_t promotions() const { return promotions_; }

 private:
  std::unordered_map<QueueId, QueueFigures> figures_;
  std::unordered_set<QueueId> moving_;  // Those whose rates the next tick may change.
  QueueFigures total_;
  QueueFigures unknown_;
  std::uint64_t promotions_ = 0;
  std::chrono::seconds now_{};
};

}  // namespace warren::server
