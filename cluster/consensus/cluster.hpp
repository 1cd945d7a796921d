// A node's part in the cluster, assembled: its connections to the other nodes and its member of the Raft group.
// Open and start it before the executors run, and destroy it after they have stopped.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/executor.hpp"
#include "base/network.hpp"
#include "cluster/consensus/cluster_config.hpp"
#include "cluster/consensus/consensus.hpp"
#include "cluster/consensus/state_machine.hpp"
#include "cluster/consensus/store/raft_store.hpp"
#include "cluster/peers/data_connections.hpp"

namespace warren::cluster {

// All of these outlive the Cluster. The callbacks run on the consensus thread.
struct ClusterParts {
  Network& network;
  Executor& control;    // Heartbeats. Nothing on it may block.
  Executor& consensus;  // Raft, its store and the state machine.
  Executor& snapshots;  // Reads the whole store for a member that needs it.
  std::vector<Executor*> loops;
  RaftStore& store;
  StateMachine& machine;

  // Called when the view has changed, and after StateMachine::applied() for the entries that changed it.
  std::function<void(ClusterViewPtr)> on_view;

  // The store failed, and this node takes no further part. The process should exit.
  std::function<void(Error)> on_fatal;
};

class Cluster {
 public:
  // Loads the store, restores the state machine and binds the cluster port, all on the calling thread. Fails if the
  // store belongs to a node of another name or the port is taken.
  static Result<std::unique_ptr<Cluster>> open(ClusterConfig config, ClusterParts parts);

  virtual ~Cluster() = default;

  // Its view has this node's id from the start, even before the node is a member.
  virtual Consensus& consensus() = 0;

  // The peer connections of one event loop. Use them on that loop only.
  virtual DataConnections& connections(std::size_t loop) = 0;

  // One handler for each loop, called on that loop. No callback runs before this.
  virtual void start(std::vector<DataConnectionHandler*> handlers) = 0;
};

}  // namespace warren::cluster
