#include "daemon/stream/tcp_socket.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/tcp.h>

#include <array>
#include <cstring>
#include <format>
#include <memory>
#include <optional>
#include <tuple>

namespace driftd {
namespace {

// Returns the first IPv4 address of the network interface `name`, in numeric form.
std::optional<std::string> find_interface_address(std::string_view name) {
  ifaddrs* interfaces = nullptr;
  if (getifaddrs(&interfaces) != 0) return std::nullopt;
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(interfaces, freeifaddrs);
  for (const ifaddrs* entry = interfaces; entry; entry = entry->ifa_next) {
    if (entry->ifa_name != name || !entry->ifa_addr || entry->ifa_addr->sa_family != AF_INET) continue;
    std::array<char, INET_ADDRSTRLEN> text{};
    return inet_ntop(AF_INET, &reinterpret_cast<const sockaddr_in*>(entry->ifa_addr)->sin_addr, text.data(),
                     text.size());
  }
  return std::nullopt;
}

FileDescriptor make_tcp_socket(const TcpAddress& address) {
  FileDescriptor descriptor(socket(address.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "socket");
  const auto set_option = [&](int level, int name, int value) {
    setsockopt(descriptor.get(), level, name, &value, sizeof value);
  };
  set_option(SOL_SOCKET, SO_REUSEADDR, 1);
  set_option(IPPROTO_TCP, TCP_NODELAY, 1);
  // A powered-off detector does not close the connection, so without keepalive probes there would be no reconnect.
  set_option(SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(IPPROTO_TCP, TCP_KEEPIDLE, 10);
  set_option(IPPROTO_TCP, TCP_KEEPINTVL, 2);
  set_option(IPPROTO_TCP, TCP_KEEPCNT, 9);
  return descriptor;
}

}  // namespace

TcpAddress resolve_tcp_endpoint(std::string_view endpoint, bool should_bind) {
  endpoint.remove_prefix(tcp_scheme.size());
  const std::size_t colon = endpoint.rfind(':');
  if (colon == std::string_view::npos) throw std::runtime_error("the endpoint has no port");
  std::string host(endpoint.substr(0, colon));
  std::string port(endpoint.substr(colon + 1));
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (should_bind) host = host == "*" ? "0.0.0.0" : find_interface_address(host).value_or(host);
  if (should_bind && port == "*") port = "0";

  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* results = nullptr;
  if (const int status = getaddrinfo(host.c_str(), port.c_str(), &hints, &results); status != 0)
    throw std::runtime_error(std::format("cannot resolve '{}': {}", endpoint, gai_strerror(status)));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(results, freeaddrinfo);
  const addrinfo* selected = results;
  while (selected->ai_family != AF_INET && selected->ai_next) selected = selected->ai_next;
  TcpAddress address{.length = selected->ai_addrlen};
  std::memcpy(&address.storage, selected->ai_addr, address.length);
  return address;
}

std::string format_tcp_endpoint(const TcpAddress& address) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(address.get_sockaddr(), address.length, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return address.storage.ss_family == AF_INET6 ? std::format("tcp://[{}]:{}", host.data(), port.data())
                                               : std::format("tcp://{}:{}", host.data(), port.data());
}

FileDescriptor listen_on_tcp_address(const TcpAddress& address) {
  FileDescriptor descriptor = make_tcp_socket(address);
  if (bind(descriptor.get(), address.get_sockaddr(), address.length) != 0 || listen(descriptor.get(), SOMAXCONN) != 0)
    throw std::system_error(errno, std::generic_category());
  return descriptor;
}

FileDescriptor connect_to_tcp_address(const TcpAddress& address) {
  FileDescriptor descriptor = make_tcp_socket(address);
  std::ignore = connect(descriptor.get(), address.get_sockaddr(), address.length);
  return descriptor;
}

}  // namespace driftd
