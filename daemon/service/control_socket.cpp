#include "daemon/service/control_socket.hpp"

#include <sys/socket.h>

#include <cstdlib>
#include <format>

namespace driftd {
namespace {

// One request packet, one response packet. The response's first byte is `success_prefix` or `error_prefix`.
constexpr std::size_t max_control_packet_bytes = 16384;
constexpr char success_prefix = '+';
constexpr char error_prefix = '-';

void send_packet(const FileDescriptor& socket, const std::string& text) {
  send(socket.get(), text.data(), std::min(text.size(), max_control_packet_bytes), MSG_NOSIGNAL | MSG_DONTWAIT);
}

// Returns an empty string on timeout, error or disconnection.
std::string receive_packet(const FileDescriptor& socket, std::chrono::seconds timeout) {
  const timeval socket_timeout{.tv_sec = timeout.count()};
  setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &socket_timeout, sizeof socket_timeout);
  std::string text(max_control_packet_bytes, '\0');
  text.resize(std::max<ssize_t>(recv(socket.get(), text.data(), text.size(), 0), 0));
  return text;
}

}  // namespace

std::filesystem::path get_control_socket_path(const MonitorSettings& monitor) {
  if (!monitor.control_socket.empty()) return monitor.control_socket;
  // A process started from within another unit inherits that unit's RUNTIME_DIRECTORY.
  if (const char* unit_directory = std::getenv("RUNTIME_DIRECTORY");
      unit_directory && std::string_view(unit_directory).starts_with("/run/driftd")) {
    return std::filesystem::path(unit_directory) / "control";
  }
  if (!monitor.listen) return {};
  const char* user_directory = std::getenv("XDG_RUNTIME_DIR");
  return std::filesystem::path(user_directory && access(user_directory, W_OK) == 0 ? user_directory : "/tmp") /
         std::format("driftd-{}-{}.socket", getuid(), monitor.listen->to_string());
}

ControlSocket::ControlSocket(const std::filesystem::path& path)
    : listener_(path, SOCK_SEQPACKET, 0660, "monitor.control: cannot listen on " + path.string()) {}

void ControlSocket::serve_request(const std::function<std::string(const std::string& request)>& handler) const {
  const FileDescriptor client = listener_.accept();
  const std::string request = receive_packet(client, std::chrono::seconds(1));
  if (request.empty()) return;
  try {
    send_packet(client, success_prefix + handler(request));
  } catch (const std::exception& error) {
    send_packet(client, error_prefix + std::string(error.what()));
  }
}

std::string send_control_request(const ControlAddress& address, const std::string& request) {
  const FileDescriptor connection = make_unix_socket(SOCK_SEQPACKET);
  if (!connect_unix_socket(connection, address.socket_path)) {
    throw std::system_error(errno, std::generic_category(),
                            "cannot connect to the daemon at " + address.socket_path.string());
  }
  ucred peer{};
  socklen_t peer_size = sizeof peer;
  getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &peer_size);
  if (address.expected_pid && address.expected_pid != peer.pid) {
    throw std::runtime_error(std::format(
        "the monitor reports pid {}, but {} belongs to pid {}; run ctl on the daemon's host, or pass --socket",
        *address.expected_pid, address.socket_path.string(), peer.pid));
  }
  send_packet(connection, request);
  const std::string response = receive_packet(connection, std::chrono::minutes(10));  // a reload may read large stacks
  if (response.empty()) throw std::runtime_error("no response from the daemon at " + address.socket_path.string());
  if (response[0] != success_prefix) throw std::runtime_error(response.substr(1));
  return response.substr(1);
}

}  // namespace driftd
