// Disk blocks that are set aside for SQLite's write-ahead log, which it reuses after 4 MiB.
#pragma once

#include <string>

namespace warren::cluster {

// Allocates the log's blocks in advance, so that the catalog keeps working on a disk that something else has filled.
// Otherwise a node could not even record its disk alarm. Call it between transactions. A failure is only logged.
void claim_room(const std::string& write_ahead_log);

}  // namespace warren::cluster
