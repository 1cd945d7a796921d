// The report of a queue in which nothing has happened since its master began. A node may know of hundreds of thousands
// of those, so it keeps them in this form, which takes a seventh of the room.
#pragma once

#include <cstdint>
#include <optional>

#include "server/queue/queue_report.hpp"

namespace warren::server {

class BlankReport {
 public:
  // Nothing unless whole() would give back this very report.
  static std::optional<BlankReport> of(const QueueReport& report);

  QueueReport whole(QueueId queue) const;
  Epoch epoch() const { return epoch_; }

 private:
  Epoch epoch_;
  bool has_account_ = false;
  WallTime account_began_;
  WallTime active_at_;
  std::uint64_t memory_bytes_ = 0;
};

}  // namespace warren::server
