// Disk blocks that are set aside for SQLite's write-ahead log, which it reuses after 4 MiB.
#pragma once

#include <string>

namespace warren::cluster {

// Keeps the catalog working on a disk that something else has filled: without it a node could not even record its
// alarm. Call it between transactions. Failing is no error.
void claim_room(const std::string& write_ahead_log);

}  // namespace warren::cluster
