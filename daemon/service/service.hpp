// The live service: receives frames from sockets, writes files, serves the monitor and publishes results.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "daemon/events/service_status.hpp"
#include "daemon/processing/settings.hpp"
#include "daemon/series/stream_source.hpp"
#include "pipeline/core/registration_result.hpp"

namespace driftd {

// These run on the service's threads, may be empty and must not block.
struct ServiceHooks {
  std::function<void(std::int64_t frame_number, const RegistrationResult&)> on_registered;
  std::function<void(const std::filesystem::path& file, std::int64_t frame_count)> on_finished;
  std::function<void()> on_stopped;  // on request or on failure; `finish` throws the cause
};

// Well within TimeoutStopSec of the systemd units.
inline constexpr std::chrono::seconds stop_retry_timeout{60};

class Service {
 public:
  // Opens the monitor and builds the kernels, but does not open the input.
  explicit Service(Settings settings, ServiceHooks hooks = {});
  ~Service();
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;

  ServiceStatus get_status() const;

  // Opens the input, and starts the worker threads. Call it before any member below.
  void start();
  // Stops receiving; messages that have already reached the process are still processed. Does not block.
  void stop();
  // Stops, and returns when every file is complete. Throws the cause if the service has failed; the counts are then
  // final.
  // Failing writes are retried for `stop_retry_timeout`, or until `is_abort_requested`, which is polled, returns true.
  void finish(const std::function<bool()>& is_abort_requested = [] { return false; });

  // Used by the control commands.
  StreamSource& get_source();
  void request_reference();
  // Returns a summary of which changes take effect when. Throws, with no side effects, if one requires a restart.
  std::string reload_settings(Settings settings);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace driftd
