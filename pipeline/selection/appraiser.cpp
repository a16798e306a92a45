#include "pipeline/selection/appraiser.hpp"

#include <algorithm>
#include <cmath>

namespace driftd {
namespace {

constexpr double least_significance = 5.5;  // a search over all shifts finds 5 in pure noise
constexpr double ample_significance = 14;
constexpr double least_likeness = 0.4;

}  // namespace

bool Appraiser::is_significant(const Candidate& candidate) {
  if (!candidate.has_solution()) return false;
  // A small feature has too few pixels to reach that significance, however well it matches.
  const records::Fit& fit = candidate.fit;
  return fit.significance > least_significance || fit.correlation[fit.best_level] > 0.9F;
}

bool Appraiser::is_at_rest(const Candidate& candidate) const {
  return compute_rms_distance(candidate.transform, {}, grid_.frame_shape) < 0.5 * grid_.decimation;
}

double Appraiser::noise_ceiling(int level) const {
  return std::sqrt(reference_.signal_fraction.at(level) * frame_.signal_fraction.at(level));
}

int Appraiser::telling_level() const {
  int best = grid_.score_level;
  if (noise_ceiling(best) > 0.5) return best;
  for (int level = 0; level < grid_.levels.level_count; ++level) {
    if (noise_ceiling(level) > noise_ceiling(best)) best = level;
  }
  return best;
}

// A sample's texture grows from level to level. The empty parts of a field, dusty or not, show at most its halo.
bool Appraiser::has_empty_ground(const Candidate& candidate) const {
  const int coarsest = std::min(grid_.levels.level_count - 1, 2);
  return coarsest == 0 || candidate.fit.background_rms[coarsest] < 1.3 * candidate.fit.background_rms[coarsest - 1];
}

bool Appraiser::may_rest_on_dust(const Candidate& candidate) const {
  return !repetition_.is_lattice && has_empty_ground(candidate) &&
         compute_distance_at(grid_.get_region_centre(), candidate.transform, {}) < 2 * grid_.decimation;
}

// By contrast, a small sample outweighs the empty ground round it. By area, a textured one outweighs a bubble or a
// slit.
double Appraiser::correlation_of(const Candidate& candidate, int level) const {
  const records::Fit& fit = candidate.fit;
  return may_rest_on_dust(candidate) ? fit.correlation[level]
                                     : std::max(fit.correlation[level], fit.tile_correlation[level]);
}

double Appraiser::likeness_at(const Candidate& candidate, int level) const {
  return correlation_of(candidate, level) / std::max(noise_ceiling(level), 0.1);
}

double Appraiser::likeness(const Candidate& candidate) const {
  // Dust passes for sample in the ceiling, and less so on the next level.
  const int level = telling_level();
  const int next = level + 1 < grid_.levels.level_count && noise_ceiling(level + 1) > 0.5 ? level + 1 : level;
  return std::max(likeness_at(candidate, level), (likeness_at(candidate, level) + likeness_at(candidate, next)) / 2);
}

// Dust shows most on the finest level, and a sample on the coarser ones.
bool Appraiser::is_less_alike_when_coarse(const Candidate& candidate, double coarse_likeness) const {
  if (compute_distance_at(grid_.get_region_centre(), candidate.transform, {}) > 2 * grid_.decimation) return false;
  // Of a lattice the coarsest level shows little but the shading.
  for (int level = 1; level < std::min(grid_.levels.level_count, repetition_.is_lattice ? 3 : int{records::MAX_LEVELS});
       ++level) {
    if (noise_ceiling(level) > 0.5 && likeness_at(candidate, level) < coarse_likeness) return true;
  }
  return false;
}

// One strong object can correlate well over the whole field while a textured sample round it lies quite wrong.
bool Appraiser::fits_one_object(const Candidate& candidate) const {
  const int level = telling_level();
  return !has_empty_ground(candidate) && candidate.fit.tile_correlation[level] < 0.4 * candidate.fit.correlation[level];
}

// Noise makes a textured ground look empty. But from level to level, texture gains on the noise faster than dust does.
bool Appraiser::fits_few_objects_against(const Candidate& candidate, const Candidate& other) const {
  if (grid_.levels.level_count < 2 || !may_rest_on_dust(other)) return false;
  const auto signal_to_noise = [&](int level) {
    return other.fit.tile_correlation[level] / (1.01 - other.fit.tile_correlation[level]);
  };
  return signal_to_noise(1) > 3 * signal_to_noise(0) &&
         other.fit.tile_correlation[1] > candidate.fit.tile_correlation[1] + 0.2F &&
         candidate.fit.significance < std::min<double>(other.fit.significance, ample_significance);
}

bool Appraiser::is_plausible(const Candidate& candidate) const {
  return is_significant(candidate) && likeness(candidate) > least_likeness &&
         !is_less_alike_when_coarse(candidate, least_likeness) && !fits_one_object(candidate) &&
         candidate.get_uncertainty() < 1;
}

// A few features of one sample can be laid on a few of another, but not well, and not many.
bool Appraiser::is_beyond_chance(const Candidate& candidate) const {
  return likeness(candidate) > least_likeness + 0.065 * (ample_significance - candidate.fit.significance);
}

bool Appraiser::is_limited_by_noise(const Candidate& candidate) const {
  return candidate.fit.has_fixed_pattern == 0 && noise_ceiling(0) < 0.85;
}

// As if the tiles were of two kinds, those with noise alone and those with more. The sums of their misfits and of the
// roots of those then give the share of the second.
double Appraiser::misfitting_share(const Candidate& candidate) const {
  constexpr double softening = 0.8;  // what the fit's interpolation leaves of the noise
  const int level = std::min(grid_.correlation_level + 1, grid_.levels.level_count - 1);
  const double misfit = (1 - candidate.fit.correlation[level]) / (softening * (1 - noise_ceiling(level)) + 1e-6);
  const double root_excess = std::sqrt(candidate.fit.residual_uniformity[level] * misfit) - 1;
  if (!(misfit > 1.5 && root_excess > 0)) return 0;
  return root_excess * root_excess / (misfit - 1 - 2 * root_excess);
}

bool Appraiser::is_credible(const Candidate& candidate) const {
  return is_plausible(candidate) && is_beyond_chance(candidate) &&
         candidate.get_uncertainty() * grid_.decimation < most_uncertainty;
}

bool Appraiser::needs_no_turn(const Candidate& candidate) const {
  constexpr double ample_likeness = 0.6;
  return is_convincing(candidate) || likeness(candidate) > 0.9 ||
         (is_credible(candidate) && candidate.fit.significance > ample_significance &&
          likeness(candidate) > ample_likeness && !is_less_alike_when_coarse(candidate, ample_likeness));
}

bool Appraiser::is_convincing(const Candidate& candidate) const {
  const double fine_likeness = std::min(likeness_at(candidate, 0), 1.0);
  return is_credible(candidate) && !is_less_alike_when_coarse(candidate, fine_likeness - 0.05) &&
         likeness(candidate) > (candidate.fit.significance > ample_significance ? 0.6 : 0.8);
}

}  // namespace driftd
