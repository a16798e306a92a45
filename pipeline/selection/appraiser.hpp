#pragma once

#include "pipeline/core/estimates.hpp"
#include "pipeline/core/pyramid_geometry.hpp"

namespace driftd {

// In pixels of the frame, so that an error of one is over three standard deviations.
inline constexpr double most_uncertainty = 0.3;

// How good one fit is on its own, given how noisy the frame and its reference are.
class Appraiser {
 public:
  Appraiser(const PyramidGeometry& grid, const LevelStatistics& reference, const LevelStatistics& frame,
            Periodicity repetition)
      : grid_(grid), repetition_(repetition), reference_(reference), frame_(frame) {}

  // The correlation, as a share of what the noise of the two images allows.
  double likeness(const Candidate& candidate) const;
  bool is_at_rest(const Candidate& candidate) const;
  bool may_rest_on_dust(const Candidate& candidate) const;
  // As opposed to a fixed pattern, which a mean of frames would keep along with the errors that it causes.
  bool is_limited_by_noise(const Candidate& candidate) const;
  // Of the field, that differs from the reference by more than noise.
  double misfitting_share(const Candidate& candidate) const;
  const Periodicity& repetition() const { return repetition_; }
  bool is_credible(const Candidate& candidate) const;
  // So good that only a lattice could have a rival to it.
  bool is_convincing(const Candidate& candidate) const;
  // So good that a search among turned copies would only find it again.
  bool needs_no_turn(const Candidate& candidate) const;

 protected:
  static bool is_significant(const Candidate& candidate);
  // It may be the sample, placed to about a pixel.
  bool is_plausible(const Candidate& candidate) const;
  bool is_beyond_chance(const Candidate& candidate) const;
  // The correlation of two perfectly aligned images with this much noise.
  double noise_ceiling(int level) const;
  int telling_level() const;
  double correlation_of(const Candidate& candidate, int level) const;
  bool fits_one_object(const Candidate& candidate) const;
  // As when one flashing cell is laid on another, while the ground all round bears the other fit out.
  bool fits_few_objects_against(const Candidate& candidate, const Candidate& other) const;

  const PyramidGeometry& grid_;
  Periodicity repetition_;

 private:
  double likeness_at(const Candidate& candidate, int level) const;
  bool has_empty_ground(const Candidate& candidate) const;
  bool is_less_alike_when_coarse(const Candidate& candidate, double coarse_likeness) const;

  const LevelStatistics& reference_;
  const LevelStatistics& frame_;
};

}  // namespace driftd
