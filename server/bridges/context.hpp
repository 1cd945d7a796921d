// What the bridges of one event loop work with. All of it outlives them.
#pragma once

#include <utility>

#include "base/client_networks.hpp"
#include "server/catalog/metadata.hpp"
#include "server/session/registry.hpp"

namespace warren::server::bridges {

struct Context {
  Executor& executor;
  session::Registry& sessions;
  Metadata& metadata;
  Executor& worker;  // For what would hold the loop up.
  const ClientNetworks& networks;

  // Runs `work` on the worker, and then gives its result to `done` on this loop.
  void run_on_worker(auto work, auto done) const {
    worker.post([&home = executor, work = std::move(work), done = std::move(done)] {
      home.post([done, result = work()]() mutable { done(std::move(result)); });
    });
  }
};

}  // namespace warren::server::bridges
