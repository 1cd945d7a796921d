#include "server/stats/blank_report.hpp"

#include "base/wire.hpp"

namespace warren::server {

std::optional<BlankReport> BlankReport::of(const QueueReport& report) {
  const bool plainly_used = report.ready > 0 || report.consumers > 0 || report.counters.published > 0;
  if (plainly_used || !report.mirrors.empty()) return std::nullopt;

  BlankReport blank;
  blank.epoch_ = report.epoch;
  blank.has_account_ = report.account.has_value();
  if (report.account) blank.account_began_ = report.account->began;
  blank.active_at_ = report.active_at;
  blank.memory_bytes_ = report.memory_bytes;
  // The encodings are compared so that a figure which is added to reports later cannot be lost here.
  if (wire::encode(blank.whole(report.queue), highest_level) != wire::encode(report, highest_level))
    return std::nullopt;
  return blank;
}

QueueReport BlankReport::whole(QueueId queue) const {
  QueueReport report{.queue = queue, .epoch = epoch_, .memory_bytes = memory_bytes_, .active_at = active_at_};
  if (has_account_) report.account = QueueAccount{.began = account_began_};
  return report;
}

}  // namespace warren::server
