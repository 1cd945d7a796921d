// How many queues each node leads and holds, so that new work goes to the node with the least.
#pragma once

#include <cstdint>
#include <map>

#include "cluster/placement/placement.hpp"

namespace warren::cluster {

class NodeLoads {
 public:
  void add(const Placement& placement) { count(placement, 1); }
  void remove(const Placement& placement) { count(placement, -1); }

  // A queue that is being moved counts for its successor.
  std::int64_t masters(NodeId node) const { return of(node).masters; }
  std::int64_t replicas(NodeId node) const { return of(node).replicas; }

 private:
  struct Load {
    std::int64_t masters = 0;
    std::int64_t replicas = 0;
  };

  Load of(NodeId node) const {
    const auto found = loads_.find(node);
    return found == loads_.end() ? Load{} : found->second;
  }
  void count(const Placement& placement, std::int64_t step) {
    loads_[placement.successor ? placement.successor : placement.master].masters += step;
    loads_[placement.master].replicas += step;
    for (const NodeId mirror : placement.mirrors) loads_[mirror].replicas += step;
  }

  std::map<NodeId, Load> loads_;
};

}  // namespace warren::cluster
