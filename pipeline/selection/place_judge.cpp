#include "pipeline/selection/place_judge.hpp"

#include <algorithm>
#include <cmath>

namespace driftd {
namespace {

constexpr double ample_overlap = 0.75;

// A coarser one feels the frame's edges too much.
int fault_level(const PyramidGeometry& grid) { return std::min(grid.levels.level_count - 1, 2); }

}  // namespace

double fault_misfit(const PyramidGeometry& grid, const Candidate& candidate) {
  return misfit_of(candidate.fit.correlation[fault_level(grid)]);
}

bool PlaceJudge::agree(const Candidate& one, const Candidate& other) const {
  const double doubt = grid_.decimation * std::min(std::max(one.get_uncertainty(), other.get_uncertainty()), 1.0);
  const auto applied = [&](const Candidate& candidate) {
    return grid_.restrict_to_model(static_cast<MotionModel>(candidate.fit.min_model), candidate.transform);
  };
  return grid_.compute_region_distance(applied(one), applied(other)) < 1 + 2 * doubt;
}

bool PlaceJudge::confirms(const Candidate& other, const Candidate& candidate) const {
  return other.initial_guess.method == SearchMethod::sift && agree(other, candidate);
}

bool PlaceJudge::is_turned_from(const Candidate& candidate, const Expectation& expected) const {
  return std::abs(grid_.convert_to_pose(candidate.transform * expected.transform.inverse()).rotation) > symmetric_turn;
}

bool PlaceJudge::continues(const Candidate& candidate, const Expectation& expected, double spacing) const {
  const double step = compute_distance_at(grid_.get_region_centre(), candidate.transform, expected.transform);
  return std::max(step, expected.recent_step) < 0.35 * std::min(spacing, repetition_.period) &&
         !is_turned_from(candidate, expected);
}

// By contrast, since the faults of a lattice lie in few of its tiles. Without faults, no place correlates well.
bool PlaceJudge::matches_faults_better(const Candidate& one, const Candidate& other) const {
  const int coarsest = grid_.levels.level_count - 1;
  const double correlation = one.fit.correlation[coarsest];
  return repetition_.is_lattice && one.fit.significance > least_significance_share * other.fit.significance &&
         correlation > 0.75 && 2 * misfit_of(correlation) < misfit_of(other.fit.correlation[coarsest]);
}

// The true place may be missing among the candidates, so a leap must also match the lattice's faults.
bool PlaceJudge::may_be_a_period_off(const Candidate& candidate, std::span<const Candidate> candidates,
                                     const Expectation& expected) const {
  if (!repetition_.is_periodic() || continues(candidate, expected, repetition_.period)) return false;
  const int coarsest = grid_.levels.level_count - 1;
  if (candidate.fit.correlation[coarsest] < 0.8 * std::max(noise_ceiling(coarsest), 0.5)) return true;
  // The few faults in a small overlap can coincide by chance. There it must match them all, or SIFT must know them.
  const int level = fault_level(grid_);
  const bool is_exact = 1 - candidate.fit.correlation[level] < 2 * (1 - noise_ceiling(level)) + 0.006;
  return repetition_.is_lattice && grid_.compute_overlap(candidate.transform) < ample_overlap && !is_exact &&
         std::ranges::none_of(candidates, [&](const Candidate& other) { return confirms(other, candidate); });
}

// A leap by whole periods looks like none, but for the faults that matched until now.
bool PlaceJudge::has_lost_faults(const Candidate& candidate, const Expectation& expected) const {
  return fault_misfit(grid_, candidate) > 2.5 * expected.fault_misfit;
}

// A far place of a lattice can leave out a part that has changed, and then match better than the true one.
bool PlaceJudge::holds_its_place(const Candidate& candidate, const Candidate& first,
                                 const Expectation& expected) const {
  if (!repetition_.is_lattice || !continues(candidate, expected, repetition_.period)) return false;
  const double before = expected.fault_misfit;
  if (std::isfinite(before) && fault_misfit(grid_, candidate) < std::min(2 * before, before + 0.02)) return true;
  // Near rest, dust tells the cells apart for SIFT.
  const bool is_convinced =
      first.initial_guess.inlier_count >= convincing_inliers &&
      compute_distance_at(grid_.get_region_centre(), first.initial_guess.transform, {}) > 4 * grid_.decimation;
  return confirms(first, candidate) && (is_convinced || !has_lost_faults(candidate, expected));
}

bool PlaceJudge::misses_faults(const Candidate& best, const std::vector<const Candidate*>& rivals,
                               const Candidate& first, const Expectation& expected) const {
  if (!repetition_.is_lattice) return false;
  const bool holds = holds_its_place(best, first, expected);
  const bool may_have_leapt =
      !holds && continues(best, expected, repetition_.period) && has_lost_faults(best, expected);
  return std::ranges::any_of(rivals, [&](const Candidate* other) {
    if (may_have_leapt && fault_misfit(grid_, *other) < 0.8 * fault_misfit(grid_, best)) return true;
    return matches_faults_better(*other, best) && !(holds && grid_.compute_overlap(other->transform) < ample_overlap);
  });
}

}  // namespace driftd
