// The `warren` command line.
#pragma once

namespace warren::cli {

// Returns the exit code.
int run(int argc, char** argv);

}  // namespace warren::cli
