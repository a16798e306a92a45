#pragma once

#include <vector>

#include "kernels/include/records.h"
#include "pipeline/core/processing_options.hpp"
#include "pipeline/opencl/device_context.hpp"

namespace driftd {

// Size of one raw frame's buffer slot, rounded up to 256 bytes so that every pixel type stays aligned.
std::size_t get_raw_slot_bytes(Shape detector_shape, PixelType pixel_type);

// Applies dark and flat-field correction, cropping and binning to a batch of at most `capacity` raw frames.
class Normaliser {
 public:
  Normaliser(DeviceContext& device, Shape detector_shape, PixelType pixel_type, int capacity);

  void set_calibration(const Calibration& calibration);

  // `entries[i]` selects the slot of `raw_slots` from which frame i of `frames` is computed.
  void normalise_batch(const ProcessingOptions& options, const cl::Buffer& raw_slots,
                       std::vector<records::RawEntry> entries, const Buffer<float>& frames);

 private:
  DeviceContext& device_;
  Shape detector_shape_;
  PixelType pixel_type_;
  bool has_later_flat_ = false;
  Buffer<records::RawEntry> entries_;
  Buffer<float> dark_;
  Buffer<float> net_flats_;
};

}  // namespace driftd
