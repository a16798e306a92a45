// Selects the RANSAC results that are used as initial guesses.
#pragma once

#include <vector>

#include "pipeline/core/estimates.hpp"

namespace driftd {

// Returns the index of the best model. A model with more parameters must score substantially higher.
int select_best_model(const ConsensusArray& consensuses);

// Zeroes the score and inlier count of each consensus that rotates by `symmetric_turn` or more. For lattices, whose
// keypoints match equally well under such rotations.
void discard_symmetric_rotations(ConsensusArray& consensuses);

// Returns the indices of the best consensus and its competitors: an independently moving part can resemble a rotation,
// and a fixed pattern a stationary sample.
std::vector<int> select_for_refinement(const ConsensusArray& consensuses);

}  // namespace driftd
