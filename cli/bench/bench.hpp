// warren bench: a load generator for any AMQP 0-9-1 broker.
#pragma once

#include "cli/command.hpp"

namespace warren::cli {

void add_bench_command(CLI::App& program);

}  // namespace warren::cli
