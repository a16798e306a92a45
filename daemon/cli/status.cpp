#include <print>

#include "daemon/cli/commands.hpp"
#include "daemon/monitor/server.hpp"
#include "daemon/monitor/status_format.hpp"

namespace driftd {
namespace {

struct StatusArguments {
  std::string monitor_address{default_monitor_address};
  bool prints_json = false;
};

int print_status(const StatusArguments& arguments) {
  const std::string json = fetch_status(parse_address(arguments.monitor_address));
  std::print("{}", arguments.prints_json ? json + "\n" : format_terminal_status(json));
  return is_healthy(json) ? 0 : 3;
}

}  // namespace

void add_status_command(CLI::App& program, int& exit_status) {
  const auto arguments = std::make_shared<StatusArguments>();
  CLI::App& command = *program.add_subcommand("status", "Show the status of a running daemon");
  command.add_option("-m,--monitor", arguments->monitor_address, "The daemon's monitor.listen")->capture_default_str();
  command.add_flag("--json", arguments->prints_json, "Print the JSON response of /status");
  command.callback([arguments, &exit_status] { exit_status = print_status(*arguments); });
}

}  // namespace driftd
