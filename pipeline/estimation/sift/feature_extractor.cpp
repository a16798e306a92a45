#include "pipeline/estimation/sift/feature_extractor.hpp"

#include <algorithm>
#include <cmath>

#include "pipeline/estimation/gaussian_taps.hpp"
#include "pipeline/estimation/kernels.hpp"

namespace driftd {
namespace {

records::Octaves plan_octaves(records::Plane image_plane) {
  constexpr int min_octave_side = 24;
  records::Octaves octaves{};
  records::Plane plane{image_plane.width, image_plane.height};
  while (octaves.octave_count < records::MAX_OCTAVES &&
         (octaves.octave_count == 0 || std::min(plane.width, plane.height) >= min_octave_side)) {
    octaves.octave[octaves.octave_count++] = {plane, octaves.cell_count};
    octaves.cell_count += divide_round_up(plane.width, records::KEYPOINT_CELL_SIZE) *
                          divide_round_up(plane.height, records::KEYPOINT_CELL_SIZE);
    plane = {divide_round_up(plane.width, 2), divide_round_up(plane.height, 2),
             plane.offset + records::GAUSSIANS_PER_OCTAVE * plane.width * plane.height};
  }
  for (records::Octave& octave : octaves.octave) octave.plane.stride = plane.offset;
  return octaves;
}

// GAUSSIANS filters for the first octave, whose input has blur `image_sigma`, then GAUSSIANS for all later octaves,
// whose base image has the blur of the first Gaussian.
std::vector<records::BlurTaps> make_octave_taps(double image_sigma) {
  std::vector<records::BlurTaps> all_taps;
  for (const double input_sigma : {image_sigma, double{records::get_base_sigma()}}) {
    for (int scale = 0; scale < records::GAUSSIANS_PER_OCTAVE; ++scale) {
      const double target_sigma =
          records::get_base_sigma() * std::exp2(static_cast<double>(scale) / double{records::SCALES_PER_OCTAVE});
      const double sigma = std::sqrt(target_sigma * target_sigma - input_sigma * input_sigma);
      records::BlurTaps taps{.radius = std::min(static_cast<int>(std::ceil(3 * sigma)), records::BLUR_HALO - 1)};
      fill_gaussian_taps(std::span(taps.weight).first(taps.radius + 1), sigma);
      all_taps.push_back(taps);
    }
  }
  return all_taps;
}

}  // namespace

FeatureExtractor::FeatureExtractor(DeviceContext& device, records::Plane plane, double sigma, int capacity,
                                   int max_keypoint_count)
    : device_(device),
      plane_(plane),
      max_keypoint_count_(max_keypoint_count),
      octaves_(plan_octaves(plane)),
      taps_(device.make_buffer(make_octave_taps(sigma))),
      octave_bases_(device.allocate_buffer<float>(capacity, get_base_plane(0).stride)),
      gaussians_(device.allocate_buffer<float>(capacity, octaves_.octave[0].plane.stride)),
      cell_extrema_(device.make_buffer(std::vector<cl_uint>(static_cast<std::size_t>(capacity) * octaves_.cell_count))),
      selected_extrema_(device.allocate_buffer<cl_uint2>(capacity, records::MAX_KEYPOINTS)),
      keypoint_counts_(device.allocate_buffer<int>(capacity)),
      keypoints_(device.allocate_buffer<records::Keypoint>(capacity, records::MAX_KEYPOINTS)),
      descriptors_(device.allocate_buffer<cl_uchar>(capacity,
                                                    std::size_t{records::MAX_KEYPOINTS} * records::DESCRIPTOR_BYTES)) {}

records::Plane FeatureExtractor::get_base_plane(int octave) const {
  if (octave == octaves_.octave_count) return {};
  const records::Plane plane = octaves_.octave[octave].plane;
  const int first_octave_area = plane_.width * plane_.height;
  return {plane.width, plane.height, plane.offset / records::GAUSSIANS_PER_OCTAVE - first_octave_area,
          plane.stride / records::GAUSSIANS_PER_OCTAVE - first_octave_area};
}

void FeatureExtractor::extract_features(const Buffer<float>& images, const Buffer<float>& nan_mask,
                                        records::Plane nan_mask_plane, int image_count) {
  for (int octave = 0; octave < octaves_.octave_count; ++octave) {
    const records::Plane plane = octaves_.octave[octave].plane;
    const GroupCount group_count{divide_round_up(plane.width, records::BLUR_BLOCK_WIDTH),
                                 divide_round_up(plane.height, records::BLUR_BLOCK_HEIGHT),
                                 image_count * records::GAUSSIANS_PER_OCTAVE};
    const bool is_first_octave = octave == 0;
    device_.launch(blur_octave_kernel, group_count, is_first_octave ? images : octave_bases_,
                   is_first_octave ? plane_ : get_base_plane(octave), taps_,
                   is_first_octave ? 0 : int{records::GAUSSIANS_PER_OCTAVE}, gaussians_, plane, octave_bases_,
                   get_base_plane(octave + 1));
    device_.launch(find_extrema_kernel, {1, plane.height, image_count}, gaussians_, octaves_, octave, nan_mask,
                   nan_mask_plane, cell_extrema_);
  }
  device_.launch(select_keypoints_kernel, {image_count}, cell_extrema_, octaves_.cell_count, max_keypoint_count_,
                 selected_extrema_, keypoint_counts_);
  device_.launch(compute_descriptors_kernel, {max_keypoint_count_, image_count}, gaussians_, octaves_,
                 selected_extrema_, keypoint_counts_, keypoints_, descriptors_);
}

}  // namespace driftd
