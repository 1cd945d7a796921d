// What flows, in order, from a replica through the journal to the archive.
#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "cluster/storage/records.hpp"

namespace warren::cluster {

// Messages with consecutive ids. The journal turns them into one extent.
struct Addition {
  Messages messages;
  std::uint64_t record_bytes = 0;
};

// Asks for a sync of all that came before.
struct SyncRequest {};

// Asks the archive what the queue holds at this point of the stream. It answers on its own thread.
struct Survey {
  std::function<void(Tally)> answer;
};

// Ends a loop's batch. It is called on the journal's thread, once the batch is written and, if need be, synced.
struct Receipt {
  std::function<void()> deliver;
};

struct Change {
  QueueId queue;
  std::variant<Addition, Extent, Removal, Renewal, Destruction, SyncRequest, Survey, Receipt> what;
};

using ChangeList = std::vector<Change>;

// Counts a loop's batches.
using Ticket = Tagged<struct TicketTag>;

}  // namespace warren::cluster
