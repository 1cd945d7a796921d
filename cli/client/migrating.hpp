// The command that takes another broker over.
#pragma once

#include "cli/command.hpp"

namespace warren::cli {

void add_migrate_command(CLI::App& program);

}  // namespace warren::cli
