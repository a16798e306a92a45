#include "daemon/benchmark/pipeline_run.hpp"

#include "daemon/processing/environment.hpp"
#include "pipeline/concurrency/thread_pool.hpp"

namespace driftd {

PipelineOptions make_benchmark_pipeline_options(const Settings& settings, bool enable_profiling) {
  return {.device = select_device(settings.device),
          .tuning = settings.tuning,
          .kernel_cache = get_kernel_cache_directory(),
          .enable_profiling = enable_profiling};
}

PipelineRun::PipelineRun(const Settings& settings, const Workload& workload, MemoryKind memory_kind,
                         bool enable_profiling)
    : workload_(workload),
      options_(settings.get_processing_options()),
      accuracy_(workload, options_),
      frames_(workload.get_exposures()),
      pipeline_(make_benchmark_pipeline_options(settings, enable_profiling)),
      session_(pipeline_.open_series(options_, frames_.front().get_format(),
                                     [this](const FrameId& /*id*/, const RegistrationResult& /*registration*/) {
                                       registration_time_ = std::chrono::steady_clock::now();
                                     })) {
  session_.set_calibration(*workload.apply_simulated_calibration(settings).calibration.calibration);
  if (memory_kind == MemoryKind::pinned) {
    for (RawFrame& frame : frames_) frame = pipeline_.pin_frame(frame);
  }
  // Warm-up: sets the reference and triggers the allocations for the first frames of a series.
  measure_latency();
  measure_latency();
}

void PipelineRun::submit_next_frame() {
  const std::int64_t frame_number = submitted_count_++;
  session_.submit_frame({.raw = frames_[workload_.get_exposure_index(frame_number)], .id = {frame_number}});
}

FrameResult PipelineRun::receive_next_result() {
  FrameResult result = session_.receive_result().value();
  accuracy_.add_result(result.id.number, result.registration);
  return result;
}

double PipelineRun::measure_milliseconds_per_frame(double duration_seconds) {
  pipeline_.take_stage_seconds();
  const std::int64_t first_frame_number = submitted_count_;
  const Stopwatch stopwatch;
  ThreadPool receiver(1, session_.get_capacity());  // as in the daemon, results are received on a second thread
  std::future<void> last_result;
  do {
    submit_next_frame();
    last_result = receiver.submit([this] { receive_next_result(); });
  } while (stopwatch.get_elapsed_seconds() < duration_seconds);
  last_result.get();
  const double milliseconds_per_frame_scale = 1000 / static_cast<double>(submitted_count_ - first_frame_number);
  const double milliseconds = stopwatch.get_elapsed_seconds() * milliseconds_per_frame_scale;
  stage_milliseconds_ = pipeline_.take_stage_seconds();
  for (auto& stage : stage_milliseconds_) stage.second *= milliseconds_per_frame_scale;
  return milliseconds;
}

double PipelineRun::measure_latency() {
  const auto start_time = std::chrono::steady_clock::now();
  submit_next_frame();
  receive_next_result();
  return std::chrono::duration<double, std::milli>(registration_time_ - start_time).count();
}

Image PipelineRun::correct_next_frame() {
  submit_next_frame();
  const CorrectedFrame frame = receive_next_result().frame;
  return {frame.shape, {frame.pixels.begin(), frame.pixels.end()}};
}

}  // namespace driftd
