// The Raft leader's next step for one queue. A master changes its own in-sync set; everything else is decided here.
#pragma once

#include <array>
#include <string>
#include <variant>

#include "cluster/placement/node_loads.hpp"
#include "cluster/placement/placed_queue.hpp"

namespace warren::cluster {

// How long a node must have been absent. Between these moments, time alone changes no plan.
struct AbsenceTimeouts {
  Duration before_loss = 3s;  // Its lease has ended, and nodes that start together have all come up.
  // The node has closed its connections, so its clients never see their queues vanish.
  Duration before_deleting = 15s;
  Duration before_replacing = 60s;  // It is not merely restarting, so copying a backlog elsewhere is worth it.

  std::array<Duration, 3> moments() const { return {before_loss, before_deleting, before_replacing}; }
};

struct NoChange {};

// The queue is not durable, and no complete copy of it will return.
struct Abandoned {
  std::string reason;
};

using Plan = std::variant<NoChange, PlacementChange, Abandoned>;

// One step: plan again when it has been applied.
Plan plan(const PlacedQueue& queue, const Roster& roster, const NodeLoads& loads, const AbsenceTimeouts& timeouts);

}  // namespace warren::cluster
