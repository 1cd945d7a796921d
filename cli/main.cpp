#include "cli/program.hpp"

int main(int argc, char** argv) { return warren::cli::run(argc, argv); }
