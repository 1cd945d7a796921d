// The steps between a node's first lease and its first client: creating the cluster's first administrator, then loading
// whatever the operator asked for. It lives on the management executor.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <optional>

#include "server/catalog/metadata.hpp"
#include "server/node/node_config.hpp"

namespace warren::server {

class Startup {
 public:
  using Step = std::function<void(Task done)>;

  Startup(const NodeConfig& config, const NodeDrivers& drivers, Metadata& metadata,
          const cluster::Consensus& consensus);

  void add(Step step) { steps_.push_back(std::move(step)); }

  // Call it at the start, and whenever the view changes.
  void advance();

  // Any thread may ask.
  bool finished() const { return finished_; }

 private:
  void prepare_seed();
  void carry_on();

  const NodeConfig& config_;
  const NodeDrivers& drivers_;
  Metadata& metadata_;
  const cluster::Consensus& consensus_;
  std::optional<Seed> seed_;
  std::list<Step> steps_;
  bool busy_ = false;
  std::atomic<bool> finished_ = false;
};

}  // namespace warren::server
