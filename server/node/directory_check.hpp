// Proves that the two halves of a data directory, cluster.db and messages/, belong together. At each start the node
// stamps both alike. A half that is missing, another node's, or from another start is refused before anything is
// changed, so that the right one can still be put back.
#pragma once

#include <cstdint>
#include <string>

#include "cluster/consensus/store/raft_store.hpp"
#include "cluster/storage/files/file_system.hpp"
#include "cluster/storage/store.hpp"

namespace warren::server {

enum class MessageStoreTrust : std::uint8_t {
  Proved,
  Unproved,  // Its stamp is unreadable, or an operator has waived the check. Its copies must not count as in sync.
};

// Changes nothing.
Result<MessageStoreTrust> check_directory(cluster::RaftStore& raft_store, cluster::FileSystem& files,
                                          const std::string& messages);

// Stamps both halves, once they are open. A crash at any point leaves a directory that passes the check.
Result<> stamp_directory(cluster::RaftStore& raft_store, cluster::Store& store, BootId boot);

// Records an operator's decision that the halves are to be used together as they are.
Result<> waive_directory_check(cluster::RaftStore& raft_store);

}  // namespace warren::server
