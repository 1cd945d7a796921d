// Sets this node's ClusterClock, and keeps it in step with the Raft leader's. It lives on the supervision executor.
//
// A node that starts copies the time from any node that has it. So while one node keeps running, no wall clock is
// consulted at all. Only when every node has restarted does the leader choose the time anew: it takes the median of
// the members' wall clocks, which is how the time that the cluster spent down is counted.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "cluster/consensus/consensus.hpp"
#include "server/queue/clock/clock_file.hpp"
#include "server/queue/clock/cluster_clock.hpp"
#include "server/queue/node_rpc.hpp"

namespace warren::server {

class ClockSync {
 public:
  struct Parts {
    ClusterClock& clock;
    Executor& executor;
    const cluster::Consensus& consensus;
    NodeRpc& rpc;
    Executor& disk;  // Where `file` is written.
    ClockFile file;
  };

  // Make it before the node starts. It reads the file.
  explicit ClockSync(Parts parts);

  // Call it whenever the view changes. From the first call on it also runs by itself.
  void advance();

 private:
  struct Reading {
    WallTime time;
    bool is_set = false;  // Otherwise `time` is what the node would propose.
    WallTime last_recorded;

    void fields(auto& visit) { visit(time, is_set, last_recorded); }
  };

  Reading own_reading() const;
  void ask(NodeId node);
  void on_reading(NodeId node, Reading reading, Duration round_trip);
  void choose_time(const cluster::ClusterView& view);
  void update_file();

  Parts parts_;
  ClockRecord record_;                       // As in the file.
  WallTime known_past_;                      // The latest time that any member has recorded.
  std::map<NodeId, Duration> proposals_;     // Of the other members, as offsets from this node's monotonic clock.
  std::optional<TimePoint> choosing_since_;  // When a majority's proposals were first known.
  std::set<NodeId> asked_;                   // And not yet answered.
  TimePoint write_due_;                      // Even if the wall clock has not moved.
  TimePoint write_allowed_;
  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace warren::server
