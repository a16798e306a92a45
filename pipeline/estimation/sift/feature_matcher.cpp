#include "pipeline/estimation/sift/feature_matcher.hpp"

#include "pipeline/estimation/kernels.hpp"

namespace driftd {

FeatureMatcher::FeatureMatcher(DeviceContext& device, Shape image_shape, int capacity)
    : device_(device),
      image_shape_(image_shape),
      matches_(device.allocate_buffer<records::Match>(capacity, records::MAX_KEYPOINTS)),
      consensuses_(device.allocate_buffer<ConsensusArray>(capacity)) {}

std::vector<ConsensusArray> FeatureMatcher::match_features(const FeatureExtractor& frame_features, int first_index,
                                                           int frame_count,
                                                           const FeatureExtractor& reference_features) {
  device_.launch(match_keypoints_kernel,
                 {divide_round_up(records::MAX_KEYPOINTS, records::MATCH_QUERIES_PER_GROUP), frame_count},
                 frame_features.get_keypoints(), frame_features.get_descriptors(), frame_features.get_keypoint_counts(),
                 first_index, reference_features.get_keypoints(), reference_features.get_descriptors(),
                 reference_features.get_keypoint_counts(), matches_);
  const cl_float2 centre{
      {static_cast<float>(image_shape_.column_count) / 2, static_cast<float>(image_shape_.row_count) / 2}};
  device_.launch(find_consensus_kernel, {records::CONSENSUS_COUNT, frame_count}, matches_,
                 frame_features.get_keypoint_counts(), first_index, centre, consensuses_);
  return device_.read(consensuses_, frame_count);
}

}  // namespace driftd
