// Tells the places of a lattice apart, by its faults and by where the sample last was. No device is involved.
#pragma once

#include <span>
#include <vector>

#include "pipeline/selection/appraiser.hpp"

namespace driftd {

// In radians. A lattice, or a sample in a round aperture, may look much the same when turned further.
inline constexpr double symmetric_turn = 0.5;
inline constexpr int convincing_inliers = 12;

// What earlier frames say about where this one is, in pixels of the frame.
struct Expectation {
  AffineTransform transform;       // the last good one
  double recent_step = 0;          // how far the sample has lately moved between frames
  double fault_misfit = INFINITY;  // of the last good frame with this reference
};

// On the level where a lattice shows little but its faults.
double fault_misfit(const PyramidGeometry& grid, const Candidate& candidate);

class PlaceJudge : public Appraiser {
 public:
  using Appraiser::Appraiser;

  // Whether it has turned further than a sample does from one frame to the next.
  bool is_turned_from(const Candidate& candidate, const Expectation& expected) const;
  // Whether no other place of a lattice could be as near to the expected one.
  bool continues(const Candidate& candidate, const Expectation& expected, double spacing) const;

 protected:
  // A fit that overlaps much less may owe its correlation to leaving out what has changed.
  static constexpr float least_significance_share = 0.65F;

  // Whether the two are the same answer.
  bool agree(const Candidate& one, const Candidate& other) const;
  bool matches_faults_better(const Candidate& one, const Candidate& other) const;
  bool may_be_a_period_off(const Candidate& candidate, std::span<const Candidate> candidates,
                           const Expectation& expected) const;
  // `first` is the first of all candidates: SIFT's best, if it found one.
  bool holds_its_place(const Candidate& candidate, const Candidate& first, const Expectation& expected) const;
  bool misses_faults(const Candidate& best, const std::vector<const Candidate*>& rivals, const Candidate& first,
                     const Expectation& expected) const;

 private:
  // Whether `other` is SIFT's, and the same answer.
  bool confirms(const Candidate& other, const Candidate& candidate) const;
  bool has_lost_faults(const Candidate& candidate, const Expectation& expected) const;
};

// Never zero, so that two near-perfect fits can be compared by their ratio.
inline double misfit_of(double correlation) { return 1.002 - correlation; }

}  // namespace driftd
