#include <print>

#include "daemon/cli/commands.hpp"
#include "daemon/monitor/server.hpp"
#include "daemon/monitor/status_format.hpp"
#include "daemon/service/control_commands.hpp"
#include "daemon/service/control_socket.hpp"

namespace driftd {
namespace {

struct CtlArguments {
  std::string command;
  std::string argument;
  std::string monitor_address{default_monitor_address};
  std::string socket_path;
};

int run_ctl(const CtlArguments& arguments) {
  const ControlAddress address = arguments.socket_path.empty()
                                     ? parse_control_address(fetch_status(parse_address(arguments.monitor_address)))
                                     : ControlAddress{arguments.socket_path};
  std::print("{}\n", send_control_request(address, arguments.command + " " + arguments.argument));
  return 0;
}

}  // namespace

void add_ctl_command(CLI::App& program, int& exit_status) {
  const auto arguments = std::make_shared<CtlArguments>();
  constexpr auto command_names = get_enum_names(ControlCommand{});
  CLI::App& command = *program.add_subcommand("ctl", "Send a control command to a running daemon");
  command
      .add_option("COMMAND", arguments->command,
                  "end: end the series; name TEXT: name the next series; dark N, flat N: use the next N frames as "
                  "darks or flats; reference: acquire a new reference; reload: reload the settings")
      ->required()
      ->transform(
          CLI::IsMember(std::vector<std::string>(command_names.begin(), command_names.end()), CLI::ignore_case));
  command.add_option("ARGUMENT", arguments->argument, "TEXT or N");
  command
      .add_option("-m,--monitor", arguments->monitor_address,
                  "The daemon's monitor.listen, queried for its control socket path")
      ->capture_default_str();
  command.add_option("-s,--socket", arguments->socket_path, "The daemon's control socket");
  command.callback([arguments, &exit_status] { exit_status = run_ctl(*arguments); });
}

}  // namespace driftd
