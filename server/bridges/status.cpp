#include "server/bridges/status.hpp"

#include <utility>

#include "base/log.hpp"
#include "server/bridges/settings/definitions.hpp"

namespace warren::server::bridges {

Status::Status(const Executor& executor, BridgeKey key)
    : executor_(executor),
      report_{.key = std::move(key), .state_began = executor.wall_time()},
      measured_at_(executor.now()) {}

bool Status::enter(BridgeState state) {
  if (std::exchange(report_.state, state) == state) return false;
  report_.state_began = executor_.wall_time();
  return true;
}

void Status::on_running() {
  if (enter(BridgeState::Running) && std::exchange(recovery_is_news_, false)) {
    log::info("{} is running", describe(key()));
  }
}

void Status::on_failed(std::string reason) {
  enter(BridgeState::Failed);
  note_error(std::move(reason));
}

// A bridge may retry for days, so it logs one error a minute at most.
void Status::note_error(std::string reason) {
  report_.last_error = std::move(reason);
  report_.last_error_at = executor_.wall_time();
  if (executor_.now() < quiet_until_) return;
  quiet_until_ = executor_.now() + 1min;
  recovery_is_news_ = true;
  log::warning("{}: {}", describe(key()), report_.last_error);
}

void Status::on_forwarded(std::uint64_t count) {
  measure_rate();
  report_.forwarded += count;
}

void Status::measure_rate() {
  const Duration span = executor_.now() - measured_at_;
  if (span < 1s) return;
  const std::uint64_t count = report_.forwarded - std::exchange(measured_count_, report_.forwarded);
  report_.rate = static_cast<double>(count) / seconds_in(span);
  measured_at_ += span;
}

Report Status::report() {
  measure_rate();
  return report_;
}

}  // namespace warren::server::bridges
