#include "daemon/monitor/monitor_settings.hpp"

#include "pipeline/core/strings.hpp"

namespace driftd {
namespace {

std::string read_bind_endpoint(ConfigSection& section, std::string_view key) {
  std::string endpoint = section.get_string(key);
  if (!endpoint.empty() && !endpoint.starts_with("tcp://") && !endpoint.starts_with("ipc:///")) {
    section.reject_value(key, "must be an endpoint to bind, such as tcp://127.0.0.1:8751 or ipc:///run/driftd/feed");
  }
  return endpoint;
}

}  // namespace

MonitorSettings read_monitor_settings(ConfigSection& section) {
  MonitorSettings monitor;
  if (const std::string listen = section.get_string("listen", default_monitor_address);
      to_lower_case(listen) != "none") {
    monitor.listen = section.run_with_key_context("listen", [&] { return parse_address(listen); });
  }
  monitor.control_socket = section.get_path("control");
  monitor.stall_timeout = std::chrono::seconds(
      section.get_integer("stall_limit_s", static_cast<int>(monitor.stall_timeout.count()), 2, 86400));
  return monitor;
}

PublishSettings read_publish_settings(ConfigSection& section) {
  return {read_bind_endpoint(section, "transforms"), read_bind_endpoint(section, "frames")};
}

}  // namespace driftd
