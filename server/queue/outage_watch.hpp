// Watches, for one event loop, for outages that may keep clients from their queues: this loop has stalled, this node
// has no lease, or another node is out of service. A queue that seems unused during one may not be unused at all.
#pragma once

#include <map>

#include "base/executor.hpp"
#include "cluster/consensus/consensus.hpp"

namespace warren::server {

class OutageWatch {
 public:
  // How long clients are given to come back: those of a silent node, and all of them once an outage is over.
  static constexpr Duration client_timeout = 60s;

  // `view` follows the loop's latest.
  OutageWatch(Executor& executor, const cluster::Consensus& consensus, const cluster::ClusterViewPtr& view);

  // How long ago the last outage ended, or zero during one. A node that has been given up no longer counts as one.
  Duration stable_for();

  // Whether the clients of this boot are gone: the node has restarted, has left the cluster, or has been given up.
  bool is_gone(NodeId node, BootId boot);

 private:
  struct Absence {
    TimePoint since;
    bool given_up = false;
  };

  void tick();
  void update();

  Executor& executor_;
  const cluster::Consensus& consensus_;
  const cluster::ClusterViewPtr& view_;
  std::map<NodeId, Absence> absent_;
  TimePoint updated_at_;
  TimePoint last_outage_;
  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace warren::server
