// The rule that removing a member must leave a cluster that can go on. A preview applies it too.
#pragma once

#include "base/result.hpp"
#include "cluster/consensus/cluster_view.hpp"

namespace warren::cluster {

// PreconditionFailed if the other voters that this node reaches would be no majority of those that remain.
Result<> check_majority_without(const ClusterView& view, NodeId leaving);

}  // namespace warren::cluster
