// What keeps the store from writing or reading.
#pragma once

#include <string>

namespace warren::cluster {

struct DiskTrouble {
  std::string cause;
  bool full = false;  // Then reads still work, and removing messages makes room.
};

}  // namespace warren::cluster
