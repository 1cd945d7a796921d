// `warren salvage`: reads back the messages that a node set aside instead of discarding them. It changes no file, so
// the node may be running.
#pragma once

#include "cli/client/client_command.hpp"

namespace warren::cli {

ClientCommand salvage_command();

}  // namespace warren::cli
