#include "pipeline/execution/executor.hpp"

#include <stdexcept>
#include <utility>

namespace driftd {
namespace {

void add_to_series_result(SeriesResult& series, const FrameResult& frame) {
  ++series.frame_count;
  if (frame.registration.status == RegistrationStatus::aligned) ++series.aligned_frame_count;
  if (frame.new_reference) series.reference = frame.new_reference;
}

}  // namespace

Executor::Executor(const PipelineOptions& options)
    : tuning_(options.tuning),
      device_(options.device, tuning_, options.kernel_cache, options.enable_profiling),
      fft_(device_, records::FFT_SIZE, Correlator::max_plane_count),
      uploader_(device_, tuning_.upload_thread_count),
      compute_thread_([this] {
        try {
          translate_opencl_errors([this] { run_compute_loop(); });
        } catch (...) {
          cancel(std::current_exception());
        }
      }) {}

Executor::~Executor() {
  stop();
  try {
    device_.finish();
  } catch (const cl::Error&) {  // NOLINT(bugprone-empty-catch): a failed device has no pending commands
  }
}

void Executor::open_series(const std::shared_ptr<SeriesChannel>& series) {
  rethrow_failure();
  if (has_open_series_) throw std::logic_error("the previous session is still open; call finish_series first");
  const Shape detector = series->format.shape;
  const BufferGeometry geometry{series->format, series->options.get_binned_shape(detector),
                                series->options.get_output_shape(detector)};
  if (!batch_processor_ || batch_processor_->get_geometry() != geometry) allocate_buffers(geometry);
  series->capacity = batch_processor_->get_capacity().slot_count;

  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  pending_series_.push_back(series);
  has_open_series_ = true;
}

void Executor::allocate_buffers(const BufferGeometry& geometry) {
  const DeviceMemory memory{device_.is_gpu(), device_.get_device().getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>(),
                            device_.get_device().getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>()};
  const Capacity capacity = plan_capacity(geometry, tuning_, memory);
  std::unique_lock lock(mutex_);
  series_completed_.wait(lock, [&] { return pending_series_.empty(); });
  if (failure_) std::rethrow_exception(failure_);
  std::unique_ptr<BatchProcessor> processor = std::move(batch_processor_);
  lock.unlock();
  // The old buffers are freed first, because the device may not hold both sets.
  device_.finish();
  processor.reset();
  processor = std::make_unique<BatchProcessor>(device_, fft_, geometry, capacity);
  lock.lock();
  batch_processor_ = std::move(processor);
}

void Executor::submit_frame(FrameInput input, std::shared_ptr<const Calibration> calibration) {
  BufferPool& pool = batch_processor_->get_input_pool();
  auto frame = std::make_unique<InFlightFrame>(std::move(input), std::move(calibration), pool.acquire());
  rethrow_failure();
  uploader_.start_upload(*frame, pool.get_device_buffer());
  if (!submitted_frames_.push(std::move(frame))) rethrow_failure();
}

void Executor::finish_series() {
  submitted_frames_.push(nullptr);
  has_open_series_ = false;
}

FrameResult Executor::download_result(InFlightFrame& frame) {
  try {
    translate_opencl_errors([&] { frame.download.wait(); });
  } catch (const DeviceError&) {
    cancel(std::current_exception());
  }
  rethrow_failure();
  // The download depends on the uploads, so the destructor has nothing to wait for.
  frame.uploads.clear();
  frame.download = cl::Event();
  return std::move(frame.result);
}

void Executor::run_compute_loop() {
  while (std::optional<FramePointer> first = submitted_frames_.pop()) {
    std::unique_lock lock(mutex_);
    if (failure_) return;
    const std::shared_ptr<SeriesChannel> series = pending_series_.front();
    lock.unlock();

    SeriesResult result;
    if (!compute_series(*series, std::move(*first), result)) return;

    lock.lock();
    if (failure_) return;
    series->result.set_value(std::move(result));
    series->computed_frames.close();
    pending_series_.pop_front();
    series_completed_.notify_all();
  }
}

// A batch is whatever is queued, so a slow stream sees no delay and a fast one shares its launches.
bool Executor::compute_series(SeriesChannel& series, FramePointer first, SeriesResult& result) {
  if (first) batch_processor_->start_series(series.options);
  const std::size_t max_batch_size = batch_processor_->get_capacity().batch_size;
  std::optional<FramePointer> next = std::move(first);
  while (next && *next && !is_cancelled_) {
    std::vector<FramePointer> batch;
    do {
      batch.push_back(std::move(*next));
      next = submitted_frames_.try_pop();
    } while (next && *next && batch.size() < max_batch_size && (*next)->calibration == batch.front()->calibration);

    batch_processor_->register_frames(batch);
    for (const FramePointer& frame : batch) series.report_registration(frame->result);
    if (!batch_processor_->resample_frames(batch)) return false;
    for (FramePointer& frame : batch) {
      add_to_series_result(result, frame->result);
      series.computed_frames.push(std::move(frame));
    }
    if (!next) next = submitted_frames_.pop();
  }
  return !is_cancelled_;
}

void Executor::cancel(const std::exception_ptr& error) {
  const std::lock_guard lock(mutex_);
  if (failure_) return;
  failure_ = error;
  is_cancelled_ = true;
  submitted_frames_.close();
  if (batch_processor_) batch_processor_->close_pools();
  for (const auto& series : std::exchange(pending_series_, {})) {
    series->result.set_exception(error);
    series->computed_frames.close(error);
  }
  series_completed_.notify_all();
}

void Executor::stop() {
  cancel(std::make_exception_ptr(std::logic_error("the pipeline has been destroyed")));
  if (compute_thread_.joinable()) compute_thread_.join();
}

void Executor::rethrow_failure() {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace driftd
