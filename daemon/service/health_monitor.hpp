// Samples a running service's counters and free disk space, and detects stalls. Thread-safe.
#pragma once

#include <chrono>
#include <filesystem>
#include <mutex>
#include <thread>

#include "daemon/processing/series_processor.hpp"
#include "daemon/series/stream_source.hpp"
#include "daemon/service/throughput_history.hpp"

namespace driftd {

class HealthMonitor {
 public:
  HealthMonitor(const StreamSource& source, const SeriesProcessor& processor, const Settings& settings);

  // Never blocks on the disk or the device.
  ServiceStatus get_status() const;

 private:
  void sample_counters();
  void sample_free_space();
  void classify_state(ServiceStatus& status) const;
  double get_uptime_s() const;

  const StreamSource& source_;
  const SeriesProcessor& processor_;
  std::filesystem::path initial_directory_;
  std::chrono::seconds stall_timeout_;
  std::chrono::steady_clock::time_point start_time_ = std::chrono::steady_clock::now();

  mutable std::mutex mutex_;
  ThroughputHistory history_;
  std::optional<double> disk_free_bytes_;
  std::jthread counter_thread_;
  std::jthread disk_thread_;  // separate, because a network file system may block indefinitely
};

}  // namespace driftd
