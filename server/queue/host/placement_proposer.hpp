// Gathers the placement changes that an event loop's queues ask for in one batch into one command, so that a failure
// that touches ten thousand queues costs a few Raft entries.
#pragma once

#include <vector>

#include "cluster/placement/placement.hpp"
#include "server/queue/loop_context.hpp"

namespace warren::server {

class PlacementProposer {
 public:
  explicit PlacementProposer(LoopContext& context);

  void propose(cluster::PlacementChange change, Task done);

  // Whether so many changes are unanswered that an urgent one would wait long behind them.
  bool is_busy() const;

 private:
  void submit();

  LoopContext& context_;
  std::vector<cluster::PlacementChange> changes_;
  std::vector<Task> waiting_;
  std::size_t unanswered_ = 0;
  Deferred submit_;
  Lifetime lifetime_;
};

}  // namespace warren::server
