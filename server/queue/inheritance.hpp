// What a new master learns from its replica before it leads. None of it takes reading the backlog.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "server/queue/dedup_window.hpp"
#include "server/queue/return_log.hpp"

namespace warren::server {

struct Inheritance {
  std::map<cluster::OriginId, cluster::Sequence> highest;
  std::unique_ptr<DedupWindow> window;  // Null until it is needed.
  ReturnLog returns;
  std::string memo;  // From the last master, if this node was its mirror.
};

// Fills in all but the memo. `done` is dropped if the replica is destroyed first.
void read_inheritance(cluster::Replica& replica, const QueueSettings& settings, std::function<void(Inheritance)> done);

}  // namespace warren::server
