// Rule 11 for the removal of a member: where one complete copy of a queue would be left, its node first reads it back
// from the disk. Damage that the scrubber has not reached yet would otherwise show only once the good copy is gone.
#pragma once

#include <functional>

#include "server/catalog/metadata.hpp"
#include "server/queue/node_rpc.hpp"

namespace warren::server {

// Reads this node's replica of the queue, and says on any thread whether it is intact.
using VerifyReplica = std::function<void(QueueId queue, std::function<void(bool intact)> done)>;

// Call it before the node starts.
void serve_copy_checks(NodeRpc& rpc, Executor& executor, VerifyReplica verify);

// Completes on `home`. A node that is out of reach cannot be asked, and its copies are taken to be intact.
void check_remaining_copies(NodeRpc& rpc, const Metadata& metadata, const cluster::ClusterView& view, NodeId leaving,
                            Executor& home, const Completion<>& done);

}  // namespace warren::server
