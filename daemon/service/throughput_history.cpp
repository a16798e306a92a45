#include "daemon/service/throughput_history.hpp"

#include <algorithm>

namespace driftd {

void ThroughputHistory::add_sample(const CounterSample& sample) {
  constexpr std::size_t max_sample_count = 301;
  const auto get_progress = [](const CounterSample& counters) {
    return counters.completed + counters.written + counters.writer_calls_finished;
  };
  const bool has_progressed = samples_.empty() || get_progress(sample) != get_progress(samples_.back());
  const bool is_disk_pending =
      sample.completed > sample.written || sample.writer_calls_started > sample.writer_calls_finished;
  const bool is_device_pending = !is_disk_pending && sample.submitted > sample.completed;
  disk_stall_duration_ = !has_progressed && is_disk_pending ? ++disk_stall_duration_ : std::chrono::seconds{};
  device_stall_duration_ = !has_progressed && is_device_pending ? ++device_stall_duration_ : std::chrono::seconds{};
  samples_.push_back(sample);
  if (samples_.size() > max_sample_count) samples_.pop_front();
}

ThroughputRates ThroughputHistory::compute_rates(std::size_t sample_count) const {
  if (samples_.size() < 2) return {};
  const CounterSample& last = samples_.back();
  const CounterSample& first = samples_[samples_.size() - 1 - std::min(sample_count, samples_.size() - 1)];
  const auto compute_rate = [&](std::uint64_t CounterSample::* counter) {
    return static_cast<double>(last.*counter - first.*counter) / (last.time_s - first.time_s);
  };
  return {compute_rate(&CounterSample::received), compute_rate(&CounterSample::written),
          compute_rate(&CounterSample::bytes_in), compute_rate(&CounterSample::bytes_out)};
}

}  // namespace driftd
