// The way out when a majority of the members is lost for good: a stopped node's store is rewritten so that the node is
// the only member of a new cluster, with all that it knew of the old one.
#pragma once

#include <string>
#include <vector>

#include "base/random.hpp"
#include "cluster/consensus/raft/raft_types.hpp"
#include "cluster/consensus/store/raft_store.hpp"

namespace warren::cluster {

struct Survivor {
  NodeId node;
  std::string name;
  std::vector<std::string> others;  // The members that recovery removes.
  LogPosition log_end;              // Of several survivors, the one with the highest knows the most.
};

// Changes nothing. `machine` is given the state that recovery would keep.
Result<Survivor> inspect_survivor(RaftStore& store, StateMachine& machine);

// The members named in `survivors` are displaced instead of removed, so the messages that only they hold wait for them.
Result<> recover_alone(RaftStore& store, Random& random, WallTime time, const std::vector<NodeId>& survivors = {});

// Run on each of the `survivors` above. The node forgets the old cluster's log but keeps its id and its messages, so
// that it can join the recovered cluster as the member that it was.
Result<> prepare_to_rejoin(RaftStore& store, const StateMachine& machine);

}  // namespace warren::cluster
