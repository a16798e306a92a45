#pragma once

#include <vector>

#include "pipeline/core/estimates.hpp"
#include "pipeline/estimation/sift/feature_extractor.hpp"

namespace driftd {

// Matches the descriptors of a batch of frames against those of a reference, and runs RANSAC on the matches.
class FeatureMatcher {
 public:
  FeatureMatcher(DeviceContext& device, Shape image_shape, int capacity);

  // Returns one element for each of the `frame_count` frames starting at `first_index`.
  std::vector<ConsensusArray> match_features(const FeatureExtractor& frame_features, int first_index, int frame_count,
                                             const FeatureExtractor& reference_features);

  const Buffer<records::Match>& get_matches() const { return matches_; }

 private:
  DeviceContext& device_;
  Shape image_shape_;
  Buffer<records::Match> matches_;
  Buffer<ConsensusArray> consensuses_;
};

}  // namespace driftd
