// The real ClientNetworks.
#pragma once

#include "base/client_networks.hpp"

namespace warren {

// Callers with the same settings share a network for as long as any of them holds it, since the system's authorities
// are slow to load. A file that has changed is read again.
ClientNetworks tcp_client_networks();

}  // namespace warren
