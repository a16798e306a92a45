#pragma once

#include <CLI/CLI.hpp>

namespace driftd {

// Each adds one subcommand to `program`. Its callback runs the command and sets `exit_status`.
void add_bench_command(CLI::App& program, int& exit_status);
void add_check_command(CLI::App& program, int& exit_status);
void add_ctl_command(CLI::App& program, int& exit_status);
void add_demo_command(CLI::App& program, int& exit_status);
void add_devices_command(CLI::App& program, int& exit_status);
void add_process_command(CLI::App& program, int& exit_status);
void add_recover_command(CLI::App& program, int& exit_status);
void add_replay_command(CLI::App& program, int& exit_status);
void add_run_command(CLI::App& program, int& exit_status);
void add_simulate_command(CLI::App& program, int& exit_status);
void add_status_command(CLI::App& program, int& exit_status);
void add_tune_command(CLI::App& program, int& exit_status);

// Inclusive, and not shown in the help text.
inline CLI::Validator make_range_validator(double min_value, double max_value) {
  return CLI::Range(min_value, max_value).description("");
}

}  // namespace driftd
