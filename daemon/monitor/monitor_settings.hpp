// The `monitor:` and `publish:` sections.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>

#include "daemon/config/config_section.hpp"
#include "daemon/monitor/address.hpp"

namespace driftd {

struct MonitorSettings {
  std::optional<Address> listen;
  std::filesystem::path control_socket;     // the socket of `driftd ctl`; empty: the default path
  std::chrono::seconds stall_timeout{120};  // a device that returns no result for this long is considered hung
};

// ZeroMQ endpoints to bind; empty: off.
struct PublishSettings {
  std::string transforms;
  std::string frames;
};

// These throw SettingsError.
MonitorSettings read_monitor_settings(ConfigSection& section);
PublishSettings read_publish_settings(ConfigSection& section);

}  // namespace driftd
