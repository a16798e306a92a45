// What estimation measures on the device and selection evaluates on the host.
#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "kernels/include/records.h"
#include "pipeline/core/registration_result.hpp"

namespace driftd {

// A frame's signal content relative to its noise.
struct LevelStatistics {
  std::array<double, records::MAX_LEVELS> signal_fraction{};  // of each level's band-pass energy
  double contrast = 0;                                        // band-pass RMS on `score_level`, in the frame's units
  bool is_blank = true;
};

// The translational self-similarity of a reference, from the side peaks of its autocorrelation.
struct Periodicity {
  double period = INFINITY;  // shortest self-similar shift, in frame pixels
  bool is_lattice = false;   // false for a long edge or a few similar objects

  bool is_periodic() const { return std::isfinite(period); }
};

// The RANSAC consensus for each motion model, followed by the second-best translation.
using ConsensusArray = std::array<records::Consensus, records::CONSENSUS_COUNT>;

// An initial transform from the current reference to a frame, in frame pixels.
struct InitialGuess {
  int frame_index = 0;
  AffineTransform transform;
  SearchMethod method = SearchMethod::none;
  int coarsest_level = records::MAX_LEVELS;  // coarsest level that may update it
  MotionModel max_model = MotionModel::affine;
  int inlier_count = 0;  // SIFT matches that support it
};

// The result of refining an InitialGuess.
struct Candidate {
  InitialGuess initial_guess;
  AffineTransform transform;  // of the simplest model that fits the data
  records::Fit fit{};
  std::vector<float> tile_correlations;  // NaN outside the overlap

  bool has_solution() const { return fit.best_level >= 0; }
  // In level-0 pixels.
  double get_uncertainty() const { return fit.solution[fit.model].uncertainty; }
};

using TileList = std::vector<records::Tile>;

}  // namespace driftd
