#include "server/bridges/host/runner.hpp"

#include "server/bridges/kinds/kinds.hpp"

namespace warren::server::bridges {

void Runner::start(const BridgeKey& key, const Definition& definition) {
  const auto make = key.kind == BridgeKind::Shovel           ? make_shovel
                    : key.kind == BridgeKind::FederatedQueue ? make_federated_queue
                                                             : make_federated_exchange;
  MadeBridge bridge = make(context_, key, definition);
  if (bridge) return (running_[key] = *std::move(bridge))->start();
  Status status(context_.executor, key);
  status.on_failed(bridge.error().message);
  unusable_[key] = status.report();
}

void Runner::stop(const BridgeKey& key, StopCause cause, const Task& done) {
  unusable_.erase(key);
  const auto found = running_.find(key);
  if (found == running_.end()) return done();
  found->second->stop(cause, [this, key, done] {
    context_.executor.post([this, key, done] {
      running_.erase(key);
      done();
    });
  });
}

void Runner::on_catalog_changed() {
  for (const auto& [key, bridge] : running_) bridge->on_catalog_changed();
}

std::vector<Report> Runner::report() {
  std::vector<Report> reports;
  reports.reserve(running_.size() + unusable_.size());
  for (const auto& [key, bridge] : running_) reports.push_back(bridge->report());
  for (const auto& [key, report] : unusable_) reports.push_back(report);
  return reports;
}

}  // namespace warren::server::bridges
