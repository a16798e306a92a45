#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <stdexcept>
#include <string>

namespace driftd {

// Returns an unused loopback TCP port. It is not reserved, so another process may bind it first.
inline int find_free_port() {
  const int probe = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic_address = reinterpret_cast<sockaddr*>(&address);
  const bool is_bound = bind(probe, generic_address, size) == 0 && getsockname(probe, generic_address, &size) == 0;
  close(probe);
  if (!is_bound) throw std::runtime_error("no free port on loopback");
  return ntohs(address.sin_port);
}

inline std::string find_free_endpoint() { return "tcp://127.0.0.1:" + std::to_string(find_free_port()); }

}  // namespace driftd
