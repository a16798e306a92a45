#pragma once

#include <vector>

#include "kernels/include/records.h"
#include "pipeline/core/processing_options.hpp"
#include "pipeline/opencl/device_context.hpp"

namespace driftd {

// Warps a batch of at most `capacity` frames into the coordinates of their reference.
class Resampler {
 public:
  Resampler(DeviceContext& device, Shape frame_shape, int capacity);

  // Each entry warps one of `frames` into one of `output_slots`. A slot is larger by `options.margin` on every side.
  void resample_batch(const ResampleOptions& options, bool minus_log, const Buffer<float>& frames,
                      std::vector<records::ResampleEntry> entries, const cl::Buffer& output_slots);

 private:
  DeviceContext& device_;
  Shape frame_shape_;
  Buffer<records::ResampleEntry> entries_;
};

}  // namespace driftd
