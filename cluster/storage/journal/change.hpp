// What flows, in order, from a replica through the journal to the background store.
#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "cluster/storage/files/records.hpp"

namespace warren::cluster {

// Messages with consecutive ids. The journal turns them into one extent.
struct Addition {
  Messages messages;
  std::uint64_t record_bytes = 0;
};

// Asks for a sync of all that came before.
struct SyncRequest {};

// Asks the background store what the queue holds at this point of the stream. It answers on its own thread.
struct StatsRequest {
  std::function<void(MessageStats)> answer;
};

// Ends a loop's batch. It is called on the journal's thread, once the batch is written and, if need be, synced.
struct BatchDone {
  std::function<void()> deliver;
};

struct Change {
  QueueId queue;
  std::variant<Addition, Extent, Removal, Renewal, ReplicaDeleted, SyncRequest, StatsRequest, BatchDone> what;
};

using ChangeList = std::vector<Change>;

// Counts a loop's batches.
using BatchNumber = Tagged<struct BatchNumberTag>;

}  // namespace warren::cluster
