// Reads a stretch of a replica's messages, a bounded page at a time.
#pragma once

#include <functional>

#include "cluster/storage/replica.hpp"

namespace warren::server {

struct ReplicaScan {
  // Returns the ids to read next: the lowest `most` of interest above `after`. An empty result ends the scan.
  std::function<cluster::IdRanges(cluster::MessageId after, std::uint64_t most)> choose;
  std::function<void(const cluster::Messages&)> take;
  Task done;
};

// Nothing is called once the replica is gone.
void scan_replica(cluster::Replica& replica, cluster::MessageId after, ReplicaScan scan);

}  // namespace warren::server
