// `warren recover`: makes a stopped node a cluster by itself, after a majority was lost for good.
#pragma once

#include "cli/command.hpp"

namespace warren::cli {

void add_recover_command(CLI::App& program);

}  // namespace warren::cli
