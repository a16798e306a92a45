#pragma once

#include "kernels/include/records.h"
#include "pipeline/core/record_conversion.hpp"
#include "pipeline/opencl/device_context.hpp"
#include "pipeline/resampling/kernels.hpp"

namespace driftd {

// The running mean of aligned frames, in the pixel coordinates of the first of them.
class MeanAccumulator {
 public:
  // A batch of frames, and the data that identify their valid pixels.
  struct Source {
    const Buffer<float>& frames;
    const Buffer<records::IntensityRange>& intensity_ranges;
    const Buffer<cl_uchar>& usable_mask;
  };

  MeanAccumulator(DeviceContext& device, Shape shape)
      : device_(device),
        shape_(shape),
        masked_frame_(device.allocate_buffer<float>(shape.get_pixel_count())),
        image_(device.allocate_buffer<float>(shape.get_pixel_count())),
        sample_counts_(device.allocate_buffer<float>(shape.get_pixel_count())) {}

  // `transform` maps the series' first reference to the frame at `frame_index`.
  void add_frame(const Source& source, int frame_index, const AffineTransform& transform) {
    if (frame_count_ == 0) anchor_ = transform;
    // Mask before warping, which would move detector gaps and masked pixels onto valid positions.
    device_.launch(mask_invalid_pixels_kernel, get_row_groups(shape_, 1), source.frames, to_int2(shape_), frame_index,
                   source.usable_mask, source.intensity_ranges, masked_frame_);
    device_.launch(add_to_mean_kernel, get_row_groups(shape_, 1), masked_frame_, to_int2(shape_),
                   to_motion(transform * anchor_.inverse()), static_cast<int>(frame_count_ == 0), image_,
                   sample_counts_);
    ++frame_count_;
  }

  void clear() { frame_count_ = 0; }

  int get_frame_count() const { return frame_count_; }
  const Buffer<float>& get_image() const { return image_; }
  // Maps the series' first reference to the mean.
  const AffineTransform& get_anchor() const { return anchor_; }

 private:
  DeviceContext& device_;
  Shape shape_;
  Buffer<float> masked_frame_;
  Buffer<float> image_;
  Buffer<float> sample_counts_;
  int frame_count_ = 0;
  AffineTransform anchor_;
};

}  // namespace driftd
