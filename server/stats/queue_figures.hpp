// What one node knows of every queue's counts, rates and past, wherever the masters are and were. A tick costs only
// what changed.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "server/queue/queue_report.hpp"
#include "server/stats/blank_report.hpp"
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
  const Timeline* timeline = nullptr;  // It belongs to the QueueMeters, and lasts until they next change.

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
  QueueFigures of(QueueId queue) const;

  // Of its latest report, or zero.
  Epoch epoch_of(QueueId queue) const;

  // The sum of all queues. Its report has depths only.
  const QueueFigures& total() const { return total_.figures; }

  // How often a queue has been reported in a later epoch than before.
  std::uint64_t promotions() const { return promotions_; }

 private:
  struct Metered {
    Metered() { figures.timeline = &timeline; }
    Metered(const Metered&) = delete;
    Metered& operator=(const Metered&) = delete;

    bool tick(std::chrono::seconds now, double elapsed);  // Returns whether any rate is other than zero.

    QueueFigures figures;
    Timeline timeline;
  };

  // A queue of which every report has been blank. It needs no meters, and shares its timeline.
  struct Unused {
    BlankReport report;
    std::shared_ptr<const Timeline> timeline;
  };

  void update_unused(QueueId queue, const BlankReport& report);
  void update_metered(QueueReport report, Continuity continuity);

  std::unordered_map<QueueId, Metered> metered_;
  boost::unordered_flat_map<QueueId, Unused> unused_;
  std::shared_ptr<const Timeline>
      empty_since_now_;                 // For the unused queues that are first heard of before the next tick.
  std::unordered_set<QueueId> moving_;  // Those whose rates the next tick may change.
  Metered total_;
  Metered unknown_;
  std::uint64_t promotions_ = 0;
  std::chrono::seconds now_{};
};

}  // namespace warren::server
