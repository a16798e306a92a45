#pragma once

#include <memory>
#include <span>

#include "pipeline/execution/capacity.hpp"
#include "pipeline/execution/in_flight_frame.hpp"
#include "pipeline/preprocessing/normaliser.hpp"
#include "pipeline/registration/series_registrar.hpp"
#include "pipeline/resampling/resampler.hpp"

namespace driftd {

// The buffers for frames of one geometry, and the device stages of a batch. The frames of a batch belong to one series
// and share their calibration.
class BatchProcessor {
 public:
  BatchProcessor(DeviceContext& device, Fft& fft, const BufferGeometry& geometry, Capacity capacity);

  void start_series(const ProcessingOptions& options);

  // Normalises and registers the frames, and sets all of their results but the pixels.
  void register_frames(std::span<const FramePointer> batch);
  // Resamples the batch registered last and enqueues its downloads. Blocks for output slots; false if the pools closed.
  bool resample_frames(std::span<const FramePointer> batch);

  // Wakes the threads that wait for a slot. Thread-safe.
  void close_pools();

  BufferPool& get_input_pool() { return input_pool_; }
  const BufferGeometry& get_geometry() const { return geometry_; }
  Capacity get_capacity() const { return capacity_; }

 private:
  void apply_calibration(const Calibration& calibration);
  void normalise_frames(std::span<const FramePointer> batch);

  DeviceContext& device_;
  Fft& fft_;
  BufferGeometry geometry_;
  Capacity capacity_;
  BufferPool input_pool_;
  BufferPool output_pool_;
  Buffer<float> frames_;
  Normaliser normaliser_;
  Resampler resampler_;
  std::unique_ptr<SeriesRegistrar> registrar_;  // null under MotionModel::none
  ProcessingOptions options_;
  std::optional<Calibration> calibration_;  // as on the device
  bool is_series_start_ = false;
};

}  // namespace driftd
