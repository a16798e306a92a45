// Throughput rates and stall detection, from counters that are sampled once per second.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>

#include "daemon/events/service_status.hpp"

namespace driftd {

struct CounterSample {
  double time_s = 0;
  std::uint64_t received = 0;
  std::uint64_t submitted = 0;  // to the device
  std::uint64_t completed = 0;  // from the device
  std::uint64_t written = 0;
  std::uint64_t bytes_in = 0;
  std::uint64_t bytes_out = 0;
  std::uint64_t writer_calls_started = 0;  // includes calls that carry no frame
  std::uint64_t writer_calls_finished = 0;
};

class ThroughputHistory {
 public:
  void add_sample(const CounterSample& sample);

  // Averages over the last `sample_count` sampling intervals (seconds), up to five minutes.
  ThroughputRates compute_rates(std::size_t sample_count) const;

  // Time without progress while frames were pending on the device and no write was pending.
  std::chrono::seconds get_device_stall_duration() const { return device_stall_duration_; }
  // Time without progress while a write was pending.
  std::chrono::seconds get_disk_stall_duration() const { return disk_stall_duration_; }

 private:
  std::deque<CounterSample> samples_;
  // Counted in samples, not clock time, so that suspending the process is not reported as a stall.
  std::chrono::seconds device_stall_duration_{};
  std::chrono::seconds disk_stall_duration_{};
};

}  // namespace driftd
