#include "daemon/monitor/address.hpp"

#include <charconv>
#include <format>
#include <stdexcept>

namespace driftd {

std::string Address::to_string() const {
  return host.contains(':') ? std::format("[{}]:{}", host, port) : std::format("{}:{}", host, port);
}

Address parse_address(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = colon == std::string_view::npos ? "127.0.0.1" : text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const std::string_view digits = text.substr(colon + 1);
  int port = 0;
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), port).ptr;
  if (host.empty() || host.find_first_of("/ *") != std::string_view::npos || end != digits.data() + digits.size() ||
      port < 1 || port > 65535) {
    throw std::invalid_argument(
        std::format("must be HOST:PORT with a port from 1 to 65535, such as {}", default_monitor_address));
  }
  return {std::string(host), port};
}

}  // namespace driftd
