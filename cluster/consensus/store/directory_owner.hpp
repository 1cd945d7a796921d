// What the Raft store says about the data directory that it lies in. A node reads this before it opens anything else.
#pragma once

#include <string>

#include "cluster/consensus/store/raft_store.hpp"

namespace warren::cluster {

struct DirectoryOwner {
  std::string name;
  NodeId node;  // Zero in a new store.

  // The message store that belongs with this Raft store has one of these two stamps. There are two because a crash can
  // come between stamping one store and the other. See server/node/directory_check.hpp.
  std::string stamp;
  std::string next_stamp;
};

// Changes nothing.
Result<DirectoryOwner> read_directory_owner(RaftStore& store);

// Syncs the two stamps to a store that has been loaded.
Result<> expect_stamps(RaftStore& store, std::string stamp, std::string next_stamp);

}  // namespace warren::cluster
