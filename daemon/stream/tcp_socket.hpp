// TCP sockets for endpoints of the form tcp://HOST:PORT.
#pragma once

#include <sys/socket.h>

#include <string>
#include <string_view>

#include "daemon/system/file_descriptor.hpp"

namespace driftd {

inline constexpr std::string_view tcp_scheme = "tcp://";

struct TcpAddress {
  sockaddr_storage storage{};
  socklen_t length = 0;

  const sockaddr* get_sockaddr() const { return reinterpret_cast<const sockaddr*>(&storage); }
};

// HOST is a name, for which IPv4 is preferred, or a numeric address, in brackets for IPv6. With `should_bind`, it may
// also be a network interface, and HOST and PORT may be `*`. Throws std::runtime_error.
TcpAddress resolve_tcp_endpoint(std::string_view endpoint, bool should_bind);
// The endpoint with a numeric HOST.
std::string format_tcp_endpoint(const TcpAddress& address);

// Both return a non-blocking socket with keepalive, and throw std::system_error if it cannot be created or bound.
FileDescriptor listen_on_tcp_address(const TcpAddress& address);
// A failure to connect is reported by the first recv(2) after it.
FileDescriptor connect_to_tcp_address(const TcpAddress& address);

}  // namespace driftd
