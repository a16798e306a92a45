// Transport for control commands over a Unix socket. Write permission on the socket file is the only access control.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "daemon/events/service_status.hpp"
#include "daemon/monitor/monitor_settings.hpp"
#include "daemon/system/unix_socket.hpp"

namespace driftd {

// Returns monitor.control if set, else a path in the systemd unit's runtime directory, else one in the user's runtime
// directory that is derived from monitor.listen. Empty if none of these applies.
std::filesystem::path get_control_socket_path(const MonitorSettings& monitor);

class ControlSocket {
 public:
  // Replaces a stale socket file at `path`. Throws if another process is listening on it.
  explicit ControlSocket(const std::filesystem::path& path);

  // Readable when a connection is pending.
  int get_descriptor() const { return listener_.get_descriptor(); }
  // Accepts one client, and responds with the return value of `handler` or the message of its exception.
  void serve_request(const std::function<std::string(const std::string& request)>& handler) const;

 private:
  UnixListener listener_;
};

// Returns the daemon's response. Throws if the connection fails, times out or the daemon rejects `request`.
std::string send_control_request(const ControlAddress& address, const std::string& request);

}  // namespace driftd
