#pragma once

#include <vector>

#include "pipeline/core/estimates.hpp"
#include "pipeline/core/pyramid_geometry.hpp"
#include "pipeline/opencl/device_context.hpp"

namespace driftd {

// Outlier-filtered and band-pass filtered copies of a batch of frames, on each level of a PyramidGeometry.
class Pyramid {
 public:
  // The Gaussian blur of get_smoothed_images(), in pixels of the SIFT level.
  static constexpr double smoothing_sigma = 1.15;

  Pyramid(DeviceContext& device, const PyramidGeometry& geometry, int capacity);

  // Builds the levels of `frame_count` frames starting at `first_index`. A pixel is valid if it is inside `region` and
  // `usable_mask` is non-zero there.
  void build_levels(const Buffer<float>& frames, int first_index, int frame_count, const Buffer<cl_uchar>& usable_mask,
                    const Region& region);
  std::vector<LevelStatistics> read_statistics(int frame_count);

  const Buffer<records::IntensityRange>& get_intensity_ranges() const { return intensity_ranges_; }
  const Buffer<float>& get_images() const { return images_; }
  const Buffer<float>& get_bands() const { return bands_; }
  // The low-pass images of the SIFT level, with invalid pixels filled in.
  const Buffer<float>& get_smoothed_images() const { return smoothed_images_; }
  records::Plane get_smoothed_plane() const;

 private:
  DeviceContext& device_;
  const PyramidGeometry& geometry_;
  Buffer<records::IntensityRange> intensity_ranges_;
  Buffer<records::Energy> energies_;
  Buffer<float> images_;
  Buffer<float> bands_;
  Buffer<float> smoothed_images_;
};

}  // namespace driftd
