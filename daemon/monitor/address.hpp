#pragma once

#include <string>
#include <string_view>

namespace driftd {

inline constexpr std::string_view default_monitor_address = "127.0.0.1:8750";

struct Address {
  std::string host;
  int port = 0;

  std::string to_string() const;
};

// Accepts HOST:PORT, [IPV6]:PORT, or a port alone for loopback. Throws std::invalid_argument.
Address parse_address(std::string_view text);

}  // namespace driftd
