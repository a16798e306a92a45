#pragma once

#include "kernels/include/records.h"
#include "pipeline/opencl/device_context.hpp"

namespace driftd {

// Computes SIFT keypoints and descriptors for a batch of images. The buffers hold MAX_KEYPOINTS entries per image.
class FeatureExtractor {
 public:
  // Input images have the layout `plane`, values of about 0 to 1, and a Gaussian blur of `sigma` pixels.
  FeatureExtractor(DeviceContext& device, records::Plane plane, double sigma, int capacity,
                   int max_keypoint_count = records::MAX_KEYPOINTS);

  // Rejects keypoints adjacent to a NaN pixel of `nan_mask`, which has the same shape as `images`.
  void extract_features(const Buffer<float>& images, const Buffer<float>& nan_mask, records::Plane nan_mask_plane,
                        int image_count);

  const Buffer<int>& get_keypoint_counts() const { return keypoint_counts_; }
  const Buffer<records::Keypoint>& get_keypoints() const { return keypoints_; }
  const Buffer<cl_uchar>& get_descriptors() const { return descriptors_; }
  const Buffer<float>& get_gaussians() const { return gaussians_; }
  const records::Octaves& get_octaves() const { return octaves_; }

 private:
  // Layout in `octave_bases_` of the base image of `octave`, for `octave` >= 1.
  records::Plane get_base_plane(int octave) const;

  DeviceContext& device_;
  records::Plane plane_;
  int max_keypoint_count_;
  records::Octaves octaves_;
  Buffer<records::BlurTaps> taps_;
  Buffer<float> octave_bases_;
  Buffer<float> gaussians_;
  Buffer<cl_uint> cell_extrema_;
  Buffer<cl_uint2> selected_extrema_;
  Buffer<int> keypoint_counts_;
  Buffer<records::Keypoint> keypoints_;
  Buffer<cl_uchar> descriptors_;
};

}  // namespace driftd
