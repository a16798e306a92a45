#pragma once

namespace driftd {

// Parses the arguments, runs the subcommand and returns the exit status. If that throws, prints the error and
// returns 1.
int run_command_line(int argc, char** argv);

}  // namespace driftd
