#include "server/stats/stats_update.hpp"

#include <memory>
#include <utility>

#include "server/session/registry.hpp"

namespace warren::server {

NodeStatus StatsUpdateWriter::status() const {
  return {.version = WARREN_VERSION,
          .uptime = std::chrono::ceil<Milliseconds>(sources_.executor.now() - started_at_),
          .event_loops = static_cast<std::uint32_t>(sources_.loops.size()),
          .listeners = listeners_,
          .usage = sources_.usage()};
}

void StatsUpdateWriter::write(StatsCursor since, std::function<void(const StatsUpdate&)> done) {
  const auto traffic = std::make_shared<Traffic>(other_traffic_);
  const auto ask = [](const LoopSources& loop) {
    return std::pair(loop.reporter.report_changed(), loop.sessions.report_traffic());
  };
  const auto take = [this, traffic](std::pair<std::vector<QueueReport>, session::TrafficReport> answer) {
    for (QueueReport& report : answer.first) keep(std::move(report));
    traffic->add(answer.second);
  };
  const auto finish = [this, traffic, since, done = std::move(done)] {
    if (*traffic != traffic_) {
      traffic_ = std::move(*traffic);
      traffic_revision_ = ++revision_;
    }
    follow_level();
    done(changes_since(since));
  };
  ask_each_loop(sources_, ask, lifetime_.guard(take), lifetime_.guard(finish));
}

void StatsUpdateWriter::keep(QueueReport report) {
  reports_.erase(std::exchange(revisions_[report.queue], ++revision_));
  reports_.emplace_hint(reports_.end(), revision_, std::move(report));
}

// Reports are sent without what the feature level does not allow. When it rises, even idle queues are sent again.
void StatsUpdateWriter::follow_level() {
  const FeatureLevel level = sources_.consensus.view()->level;
  if (std::exchange(level_, level) == level) return;
  for (auto& [revision, report] : std::exchange(reports_, {})) keep(std::move(report));
}

StatsUpdate StatsUpdateWriter::changes_since(StatsCursor since) const {
  StatsUpdate update{.cursor = {sources_.consensus.view()->boot, revision_}, .status = status()};
  const std::uint64_t known = since.boot == update.cursor.boot ? since.revision : 0;
  for (auto each = reports_.upper_bound(known); each != reports_.end(); ++each) update.queues.push_back(each->second);
  if (level_ < feature::message_accounts) {
    for (QueueReport& report : update.queues) report.account.reset();
  }
  if (traffic_revision_ > known || known == 0) update.traffic = traffic_;
  return update;
}

void StatsUpdateWriter::forget_if(const std::function<bool(QueueId)>& deleted) {
  std::erase_if(revisions_,
                [&](const auto& entry) { return deleted(entry.first) && reports_.erase(entry.second) > 0; });
}

void StatsUpdateWriter::forget_counts_if(const std::function<bool(const FlowKey&)>& deleted) {
  std::erase_if(other_traffic_.counts, [&](const auto& entry) { return deleted(entry.first); });
}

}  // namespace warren::server
