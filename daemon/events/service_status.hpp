// A snapshot of the service's state and counters.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "pipeline/core/device_info.hpp"
#include "pipeline/core/enum_names.hpp"

namespace driftd {

// Since the start of the process. received = written + calibration + dropped + in_flight.
struct FrameCounts {
  std::uint64_t received = 0;
  std::uint64_t written = 0;
  std::uint64_t calibration = 0;  // darks, flats and skipped frames
  std::uint64_t dropped = 0;      // under overload, or refused
  std::uint64_t in_flight = 0;

  std::uint64_t unaligned = 0;      // of `written`
  std::uint64_t miscalibrated = 0;  // of `written` and `in_flight`: calibration_status is not 0
  std::uint64_t skipped = 0;        // of `calibration`
  std::uint64_t refused = 0;        // of `dropped`, and of `rejected`: darks and flats beyond the limits of a median
  std::uint64_t late = 0;           // of `received`
  std::uint64_t rejected = 0;
  std::uint64_t missing = 0;
};

enum class ServiceState { starting, idle, working, waiting_for_disk, hung, uncorrected, stopping };
constexpr auto get_enum_names(ServiceState /*unused*/) {
  return make_name_list("starting", "idle", "working", "waiting_for_disk", "hung", "uncorrected", "stopping");
}

// Frames or bytes per second, averaged over a sliding window.
struct ThroughputRates {
  double received = 0;
  double written = 0;
  double bytes_in = 0;
  double bytes_out = 0;
};

// Where a client finds the control socket of a running service.
struct ControlAddress {
  std::filesystem::path socket_path;
  // Checked against the peer's pid, because a monitor on another host may report a path that a local daemon also uses.
  std::optional<pid_t> expected_pid;
};

struct ServiceStatus {
  ServiceState state = ServiceState::starting;
  std::string error_message;  // empty when healthy
  double uptime_s = 0;
  FrameCounts frames;
  ThroughputRates rates;
  std::uint64_t series_count = 0;  // finished
  int sender_count = 0;
  double queue_fill = 0;
  DeviceInfo device;
  std::filesystem::path file;
  std::optional<double> disk_free_bytes;
  std::optional<double> disk_seconds_left;  // at the current write rate
  std::filesystem::path control_socket_path;

  bool is_ready() const { return state != ServiceState::starting && state != ServiceState::stopping; }
  bool is_healthy() const { return state == ServiceState::idle || state == ServiceState::working; }
};

}  // namespace driftd
