// The bridges of one event loop. Call it on that loop.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "server/bridges/bridge.hpp"
#include "server/bridges/settings/definitions.hpp"

namespace warren::server::bridges {

class Runner {
 public:
  explicit Runner(const Context& context) : context_(context) {}

  Executor& executor() const { return context_.executor; }

  // Any earlier bridge of that key has stopped.
  void start(const BridgeKey& key, const Definition& definition);

  // A key that is not running is no error.
  void stop(const BridgeKey& key, StopCause cause, const Task& done);

  void on_catalog_changed();
  std::vector<Report> report();

 private:
  const Context context_;
  std::map<BridgeKey, std::unique_ptr<Bridge>> running_;
  std::map<BridgeKey, Report> unusable_;  // Their settings have a fault, which only an import lets in.
};

}  // namespace warren::server::bridges
