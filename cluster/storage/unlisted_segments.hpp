// Segment files that the recovered inventory has no use for. Those that a crash left behind are deleted, and those that
// may hold the only copy of a message are kept under another name.
#pragma once

#include "cluster/storage/files/inventory.hpp"

namespace warren::cluster {

// Call this before the inventory is saved, since the next start will not see the damage that this one found.
void keep_doubtful_segments(DataFiles& files, Inventory& inventory, bool found_damage);

// Call this after the inventory is saved.
void remove_unlisted_segments(DataFiles& files, const Inventory& inventory);

}  // namespace warren::cluster
