// Rebuilds the inventory from the last checkpoint, the segments' summaries and the journal.
#pragma once

#include <map>
#include <optional>

#include "base/random.hpp"
#include "cluster/storage/files/checkpoints.hpp"

namespace warren::cluster {

// Messages that a replica found unreadable, for which it gave up an id.
struct Loss {
  ReplicaId id_before;
  IdSet ids;
};

// What a loop needs to know of a replica that is on the disk.
struct RecoveredReplica {
  ReplicaId id;
  IdSet held;
  std::map<std::uint8_t, IdSet> priorities;
  Totals totals;
  MessageId highest;
  std::optional<Loss> loss;  // Set if recovery renewed the id, and knows exactly what is missing.
};

struct Recovered {
  Inventory inventory;
  std::map<QueueId, RecoveredReplica> replicas;
  bool found_damage = false;
};

// The reading half of recovery. It syncs files and writes the end of the journal again, but changes no byte.
Result<Recovered> rebuild_inventory(DataFiles& files, Checkpoints& checkpoints, Random& random,
                                    std::uint64_t journal_file_bytes);

// Leaves a synced checkpoint of all that it reports. `journal_file_bytes` is for a store that does not exist yet.
Result<Recovered> recover_store(DataFiles& files, Checkpoints& checkpoints, Random& random,
                                std::uint64_t journal_file_bytes);

}  // namespace warren::cluster
