#include <systemd/sd-daemon.h>

#include <csignal>
#include <format>
#include <future>
#include <utility>

#include "daemon/cli/commands.hpp"
#include "daemon/monitor/status_format.hpp"
#include "daemon/processing/environment.hpp"
#include "daemon/service/control_server.hpp"
#include "daemon/system/log.hpp"
#include "daemon/system/version.hpp"
#include "pipeline/core/strings.hpp"

namespace driftd {
namespace {

// EX_CONFIG. The systemd units list it in RestartPreventExitStatus.
constexpr int config_error_exit_status = 78;

void notify_systemd(const std::string& lines) { sd_notify(0, lines.c_str()); }

std::unique_ptr<Service> make_service(const std::filesystem::path& config_path) {
  Settings settings = read_settings(ConfigSection::load(config_path));
  log_info("driftd {}: {} to {}; monitor: {}", get_version(), join_values(settings.input.endpoints, ", "),
           settings.output.directory.string(),
           settings.monitor.listen ? "http://" + settings.monitor.listen->to_string() : "none");
  ServiceHooks hooks;
  hooks.on_finished = [](const std::filesystem::path& file, std::int64_t frame_count) {
    log_info("finished {} with {} frames", file.string(), frame_count);
  };
  hooks.on_registered = [previous_status = RegistrationStatus::aligned, log = std::make_shared<ThrottledLog>()](
                            std::int64_t frame_number, const RegistrationResult& registration) mutable {
    if (std::exchange(previous_status, registration.status) == registration.status ||
        previous_status == RegistrationStatus::aligned)
      return;
    log->log_warning("not aligned from frame {} on: {}", frame_number, get_enum_name(previous_status));
  };
  hooks.on_stopped = [] { kill(getpid(), SIGTERM); };
  return std::make_unique<Service>(std::move(settings), std::move(hooks));
}

// Kernel compilation cannot be interrupted, so a stop signal exits the process. No frame has been received yet.
std::unique_ptr<Service> make_service_unless_stopped(const std::filesystem::path& config_path,
                                                     const SignalListener& signals) {
  notify_systemd("STATUS=reading the calibration and building kernels");
  auto service = std::async(std::launch::async, make_service, config_path);
  bool is_reload_pending = false;
  while (service.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout) {
    const SignalListener::Events events = signals.wait_for_events({});
    if (events.is_stop_requested) std::_Exit(0);
    is_reload_pending |= events.is_reload_requested;
  }
  if (is_reload_pending) kill(getpid(), SIGHUP);
  return service.get();
}

// Returns true on a stop signal, and false if the device hangs.
bool serve_until_stopped(const Service& service, ControlServer& control_server, const SignalListener& signals) {
  ServiceStatus status = service.get_status();
  for (; status.state != ServiceState::hung; status = service.get_status()) {
    // Also reset the watchdog while writes fail: a restart cannot fix the disk, and would lose the buffered frames.
    notify_systemd(std::format(
        "WATCHDOG=1\nSTATUS={}: {}", get_enum_name(status.state),
        status.error_message.empty() ? format_frame_counts(status.frames) : to_printable(status.error_message)));
    if (!control_server.poll_events(signals)) return true;
  }
  log_line(LogLevel::error, status.error_message);
  return false;
}

bool finish_service(Service& service, const SignalListener& signals) {
  notify_systemd("STOPPING=1\nSTATUS=finishing the frames received");
  log_info("stopping; frames to finish: {}", service.get_status().frames.in_flight);
  try {
    service.finish([&] { return signals.wait_for_events({}).is_stop_requested; });
    log_info("stopped: {}", format_frame_counts(service.get_status().frames));
    return true;
  } catch (const std::exception& error) {
    log_error("failed: {}", describe_error(error));
    log_error("the frames in flight are lost: {}", format_frame_counts(service.get_status().frames));
    return false;
  }
}

int run_service(const std::filesystem::path& config_path) {
  const SignalListener signals;
  std::unique_ptr<Service> service;
  std::optional<ControlServer> control_server;
  try {
    service = make_service_unless_stopped(config_path, signals);
    control_server.emplace(*service, config_path);
    service->start();
  } catch (const SettingsError& error) {
    log_line(LogLevel::error, error.what());
    return config_error_exit_status;
  }
  notify_systemd("READY=1");
  log_info("ready, on {}", service->get_status().device.name);
  const bool is_stop_requested = serve_until_stopped(*service, *control_server, signals);
  control_server->close();
  const bool is_finished = finish_service(*service, signals);
  const int exit_status = is_stop_requested && is_finished ? 0 : 1;
  if (!is_finished || control_server->is_busy())
    std::_Exit(exit_status);  // joining their threads could block indefinitely
  return exit_status;
}

}  // namespace

void add_run_command(CLI::App& program, int& exit_status) {
  const auto config_path = std::make_shared<std::string>();
  CLI::App& command = *program.add_subcommand("run", "Serve until SIGTERM or SIGINT");
  command.add_option("CONFIG", *config_path, "The settings file")->required();
  command.callback([config_path, &exit_status] { exit_status = run_service(*config_path); });
}

}  // namespace driftd
