#include "daemon/service/health_monitor.hpp"

#include <condition_variable>
#include <format>

namespace driftd {
namespace {

constexpr std::size_t rate_window_s = 5;
constexpr std::size_t disk_window_s = 300;
constexpr std::chrono::seconds disk_stall_timeout{10};

FrameCounts combine_frame_counts(const StreamCounters& source_counts, const FrameCounters& counters,
                                 std::uint64_t overload_drop_count) {
  FrameCounts frames{.received = source_counts.received_count,
                     .written = counters.written,
                     .calibration = counters.calibration + counters.skipped,
                     .dropped = overload_drop_count + counters.refused,
                     .unaligned = counters.unaligned,
                     .miscalibrated = counters.miscalibrated,
                     .skipped = counters.skipped,
                     .refused = counters.refused,
                     .late = source_counts.late_count,
                     .rejected = source_counts.rejected_count + counters.refused,
                     .missing = source_counts.missing_count};
  frames.in_flight = frames.received - frames.written - frames.calibration - frames.dropped;
  return frames;
}

std::optional<double> get_free_bytes(const std::filesystem::path& directory) {
  std::error_code error;
  const std::filesystem::space_info space = std::filesystem::space(directory, error);
  if (error) return std::nullopt;
  return static_cast<double>(space.available);
}

std::jthread start_periodic_thread(std::function<void()> action) {
  return std::jthread([action = std::move(action)](const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any stop_condition;
    std::unique_lock lock(mutex);
    while (!stop.stop_requested()) {
      action();
      stop_condition.wait_for(lock, stop, std::chrono::seconds(1), [] { return false; });
    }
  });
}

}  // namespace

HealthMonitor::HealthMonitor(const StreamSource& source, const SeriesProcessor& processor, const Settings& settings)
    : source_(source),
      processor_(processor),
      initial_directory_(settings.output.directory),
      stall_timeout_(settings.monitor.stall_timeout),
      disk_free_bytes_(get_free_bytes(initial_directory_)),
      counter_thread_(start_periodic_thread([this] { sample_counters(); })),
      disk_thread_(start_periodic_thread([this] { sample_free_space(); })) {}

ServiceStatus HealthMonitor::get_status() const {
  // Read these two before the received count, so that the snapshot never has more frames finished than received.
  const FrameCounters counters = processor_.get_counters();
  const std::uint64_t overload_drop_count = source_.get_counters().dropped_count;
  const StreamCounters source_counts = source_.get_counters();
  const WriterStatus writer_status = processor_.get_writer_status();
  ServiceStatus status{.error_message = writer_status.error_message,
                       .uptime_s = get_uptime_s(),
                       .frames = combine_frame_counts(source_counts, counters, overload_drop_count),
                       .series_count = counters.series,
                       .sender_count = source_counts.sender_count,
                       .queue_fill = source_counts.queue_fill,
                       .device = processor_.get_device(),
                       .file = writer_status.file};
  const std::lock_guard lock(mutex_);
  status.rates = history_.compute_rates(rate_window_s);
  status.disk_free_bytes = disk_free_bytes_;
  const double write_rate = std::max(status.rates.bytes_out, history_.compute_rates(disk_window_s).bytes_out);
  if (disk_free_bytes_ && write_rate > 0) status.disk_seconds_left = *disk_free_bytes_ / write_rate;
  classify_state(status);
  return status;
}

void HealthMonitor::classify_state(ServiceStatus& status) const {
  if (status.error_message.empty() && history_.get_disk_stall_duration() >= disk_stall_timeout) {
    status.error_message =
        std::format("no disk write has completed for {} s", history_.get_disk_stall_duration().count());
  }
  if (!status.error_message.empty()) {
    status.state = ServiceState::waiting_for_disk;
  } else if (history_.get_device_stall_duration() >= stall_timeout_) {
    status.state = ServiceState::hung;
    status.error_message = std::format("{} has returned no frame for {} s", status.device.name, stall_timeout_.count());
  } else if (std::string message = processor_.get_mismatch_message(); !message.empty()) {
    status.state = ServiceState::uncorrected;
    status.error_message = std::move(message);
  } else {
    status.state = status.frames.in_flight > 0 || status.rates.written > 0 ? ServiceState::working : ServiceState::idle;
  }
}

void HealthMonitor::sample_counters() {
  const FrameCounters counters = processor_.get_counters();
  const StreamCounters source_counts = source_.get_counters();
  const WriterStatus writer_status = processor_.get_writer_status();
  std::unique_lock lock(mutex_);
  history_.add_sample({get_uptime_s(), source_counts.received_count, counters.submitted, counters.completed,
                       counters.written, source_counts.wire_bytes, writer_status.bytes_written,
                       counters.writer_calls_started, counters.writer_calls_finished});
  const bool has_just_stalled = history_.get_disk_stall_duration() == disk_stall_timeout;
  lock.unlock();
  if (has_just_stalled && writer_status.error_message.empty())
    log_error("the disk is not responding; buffering frames until it does");
}

void HealthMonitor::sample_free_space() {
  const std::filesystem::path file = processor_.get_writer_status().file;
  const auto free_bytes = get_free_bytes(file.empty() ? initial_directory_ : file.parent_path());
  const std::lock_guard lock(mutex_);
  disk_free_bytes_ = free_bytes;
}

double HealthMonitor::get_uptime_s() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_time_).count();
}

}  // namespace driftd
