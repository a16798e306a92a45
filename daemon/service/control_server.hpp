// Receives commands from the control socket and from SIGHUP, and executes them one at a time on a worker thread.
// A reload may read files for minutes, which must block neither the watchdog nor a shutdown.
#pragma once

#include <filesystem>
#include <future>
#include <optional>

#include "daemon/service/control_socket.hpp"
#include "daemon/service/service.hpp"
#include "daemon/system/signal_listener.hpp"

namespace driftd {

class ControlServer {
 public:
  // Opens the control socket, if the service has a path for one.
  ControlServer(Service& service, std::filesystem::path config_path);

  // Waits up to a second for a signal or a command. Returns false on SIGTERM or SIGINT.
  bool poll_events(const SignalListener& signals);
  // Removes the control socket, unless a command is running.
  void close();
  // Whether a command is still running after a wait of up to 500 ms. The destructor waits until it completes.
  bool is_busy();

 private:
  void execute_pending_command(bool has_pending_client);

  Service& service_;
  std::filesystem::path config_path_;
  std::optional<ControlSocket> socket_;
  bool is_reload_pending_ = false;
  std::future<void> active_command_;
};

}  // namespace driftd
