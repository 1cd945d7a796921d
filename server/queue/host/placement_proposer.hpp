// Gathers the placement changes that an event loop's queues ask for into few commands, so that a failure that touches
// ten thousand queues costs a few Raft entries. Those of idle queues go one command at a time: all at once they would
// keep every node's consensus thread busy for seconds, and leases would run out.
#pragma once

#include <deque>
#include <vector>

#include "cluster/placement/placement.hpp"
#include "server/queue/loop_context.hpp"

namespace warren::server {

class PlacementProposer {
 public:
  enum class Urgency : std::uint8_t { ClientsWait, Idle };

  PlacementProposer(LoopContext& context, std::size_t changes_per_command);

  void propose(cluster::PlacementChange change, Urgency urgency, Task done);

  // Whether two whole commands' worth of changes have no answer yet.
  bool is_busy() const { return unanswered_ >= 2 * changes_per_command_; }

 private:
  struct Request {
    cluster::PlacementChange change;
    Task done;
  };

  void submit();
  void submit_some(std::deque<Request>& requests, Task answered);

  LoopContext& context_;
  std::size_t changes_per_command_;
  std::deque<Request> urgent_;
  std::deque<Request> idle_;
  std::size_t unanswered_ = 0;
  bool idle_in_flight_ = false;
  Deferred submit_;
  Lifetime lifetime_;
};

}  // namespace warren::server
