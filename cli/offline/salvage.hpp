// `warren salvage`: reads back the messages that a node set aside instead of discarding them, or the replicas in a
// stopped node's data directory. It changes no file.
#pragma once

#include "cli/client/client_command.hpp"

namespace warren::cli {

ClientCommand salvage_command();

}  // namespace warren::cli
