#include "pipeline/estimation/periodicity.hpp"

#include <algorithm>

namespace driftd {

Periodicity detect_periodicity(const PyramidGeometry& geometry, const Pyramid& reference,
                               const LevelStatistics& statistics, Correlator& correlator, Refiner& refiner) {
  const int level = geometry.correlation_level;
  const int coarser_level = std::min(level + 1, geometry.levels.level_count - 1);
  const double signal_fraction = statistics.signal_fraction.at(level);
  const auto get_shift_length = [&](const AffineTransform& shift) {
    return compute_distance_at(geometry.get_region_centre(), shift, {});
  };
  const std::array<Correlator::Query, 1> self_query{};
  const auto peaks = correlator.find_correlation_peaks(reference, self_query, 1);

  Periodicity periodicity;
  std::vector<InitialGuess> guesses;
  for (const Correlator::Peak& peak : peaks.front()) {
    if (get_shift_length(peak.transform) <= 2 * geometry.decimation || peak.correlation <= 0.2) continue;
    if (peak.correlation > 0.6 * signal_fraction)
      periodicity.period = std::min(periodicity.period, get_shift_length(peak.transform));
    guesses.push_back({0, peak.transform, SearchMethod::correlation, signal_fraction < 0.6 ? coarser_level : level,
                       MotionModel::translation});
  }
  refiner.set_min_model(MotionModel::translation);
  // A lattice correlates in most tiles, even if one high-contrast object dominates the global correlation.
  for (const Candidate& candidate : refiner.refine_guesses(reference, guesses)) {
    const double length = get_shift_length(candidate.transform);
    const bool is_precise =
        candidate.has_solution() && candidate.get_uncertainty() < 0.3 && length > 2 * geometry.decimation;
    const auto is_correlated_at = [&](int tested_level) {
      return candidate.fit.tile_correlation[tested_level] >
             std::max(0.65 * statistics.signal_fraction.at(tested_level), 0.5);
    };
    // Noise may dominate the finer level.
    if (!is_precise || !(is_correlated_at(level) || (periodicity.is_periodic() && is_correlated_at(coarser_level))))
      continue;
    periodicity = {std::min(periodicity.period, length), true};
  }
  return periodicity;
}

}  // namespace driftd
