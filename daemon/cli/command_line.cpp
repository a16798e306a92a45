#include "daemon/cli/command_line.hpp"

#include <cstdio>

#include "daemon/cli/commands.hpp"
#include "daemon/processing/environment.hpp"
#include "daemon/system/version.hpp"

namespace driftd {
namespace {

int run_subcommand(int argc, char** argv) {
  CLI::App program("Live normalisation and drift correction of detector frames", "driftd");
  program.set_version_flag("--version", "driftd " + std::string(get_version()));
  program.require_subcommand(0, 1);
  int exit_status = 0;
  add_run_command(program, exit_status);
  add_process_command(program, exit_status);
  add_recover_command(program, exit_status);
  add_check_command(program, exit_status);
  add_status_command(program, exit_status);
  add_ctl_command(program, exit_status);
  add_devices_command(program, exit_status);
  add_demo_command(program, exit_status);
  add_simulate_command(program, exit_status);
  add_replay_command(program, exit_status);
  add_bench_command(program, exit_status);
  add_tune_command(program, exit_status);
  CLI11_PARSE(program, argc, argv);
  if (!program.get_subcommands().empty()) return exit_status;
  std::fputs(program.help().c_str(), stderr);
  return 2;
}

}  // namespace

int run_command_line(int argc, char** argv) {
  try {
    return run_subcommand(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "driftd: %s\n", describe_error(error).c_str());
    return 1;
  }
}

}  // namespace driftd
