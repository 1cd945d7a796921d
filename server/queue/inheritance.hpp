// What a new master learns from its replica before it leads. None of it takes reading the backlog.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "server/queue/dedup_window.hpp"
#include "server/queue/loop_context.hpp"
#include "server/queue/return_log.hpp"

namespace warren::server {

struct Inheritance {
  std::map<cluster::OriginId, cluster::Sequence> highest;
  std::unique_ptr<DedupWindow> window;  // Null until it is needed.
  ReturnLog returns;
  std::string memo;  // From the last master, if this node was its mirror.
};

// Fills in all but the memo, and then waits until the cluster's clock is usable. The caller guards `done`, which may
// come after the replica has been destroyed, or never.
void read_inheritance(LoopContext& context, cluster::Replica& replica, const Queue& queue,
                      std::function<void(Inheritance)> done);

}  // namespace warren::server
