#include "daemon/service/control_server.hpp"

#include <utility>

#include "daemon/service/control_commands.hpp"
#include "daemon/system/log.hpp"

namespace driftd {

ControlServer::ControlServer(Service& service, std::filesystem::path config_path)
    : service_(service), config_path_(std::move(config_path)) {
  if (const std::filesystem::path path = service.get_status().control_socket_path; !path.empty()) socket_.emplace(path);
}

bool ControlServer::poll_events(const SignalListener& signals) {
  const bool is_command_running = is_busy();
  const SignalListener::Events events = signals.wait_for_events(
      std::chrono::seconds(is_command_running || is_reload_pending_ ? 0 : 1), socket_ ? socket_->get_descriptor() : -1);
  if (events.is_stop_requested) return false;
  is_reload_pending_ |= events.is_reload_requested;
  if (!is_command_running && (is_reload_pending_ || events.is_readable)) {
    active_command_ = std::async(std::launch::async, &ControlServer::execute_pending_command, this,
                                 !std::exchange(is_reload_pending_, false));
  }
  return true;
}

void ControlServer::close() {
  if (!is_busy()) socket_.reset();
}

bool ControlServer::is_busy() {
  return active_command_.valid() &&
         active_command_.wait_for(std::chrono::milliseconds(500)) == std::future_status::timeout;
}

void ControlServer::execute_pending_command(bool has_pending_client) {
  try {
    if (has_pending_client) {
      socket_->serve_request(
          [this](const std::string& request) { return execute_control_command(request, service_, config_path_); });
    } else {
      execute_control_command("reload", service_, config_path_);
    }
  } catch (const SettingsError&) {  // NOLINT(bugprone-empty-catch): execute_control_command logged it
  } catch (const std::system_error& error) {
    log_error("control socket: {}", error.what());
  }
}

}  // namespace driftd
