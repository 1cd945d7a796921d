// Keeps a bridge's report, and writes what changes in it to the log.
#pragma once

#include <cstdint>
#include <string>

#include "base/executor.hpp"
#include "server/bridges/report.hpp"

namespace warren::server::bridges {

class Status {
 public:
  Status(const Executor& executor, BridgeKey key);

  void on_running();
  void on_failed(std::string reason);
  void note_error(std::string reason);  // One that leaves the state as it is.
  void on_forwarded(std::uint64_t count);
  void on_unroutable() { ++report_.unroutable; }

  const BridgeKey& key() const { return report_.key; }
  Report report();

 private:
  bool enter(BridgeState state);
  void measure_rate();

  const Executor& executor_;
  Report report_;
  TimePoint measured_at_;
  std::uint64_t measured_count_ = 0;
  TimePoint quiet_until_;
  bool recovery_is_news_ = true;
};

}  // namespace warren::server::bridges
