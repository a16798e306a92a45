#include "pipeline/selection/tile_votes.hpp"

#include <algorithm>
#include <cmath>

#include "pipeline/core/statistics.hpp"

namespace driftd {
namespace {

// In standard deviations, counting each tile that shows something, however little it prefers either.
double majority_for(const Candidate& one, const Candidate& other) {
  float highest = 0;  // that the noise allows
  for (const float correlation : other.tile_correlations) highest = std::fmax(highest, correlation);
  const float telling = 0.7F * highest;
  int tiles = 0;
  int margin = 0;
  for (std::size_t tile = 0; tile < one.tile_correlations.size(); ++tile) {
    const float mine = one.tile_correlations[tile];
    const float theirs = other.tile_correlations[tile];
    if (std::isnan(mine + theirs) || std::max(mine, theirs) < telling) continue;
    ++tiles;
    margin += mine > theirs ? 1 : -1;
  }
  return margin / std::sqrt(std::max(tiles, 1));
}

}  // namespace

double lead_over(const Candidate& one, const Candidate& other) {
  // The floor stands for interpolation and aliasing, which differ from place to place of even a perfect lattice.
  const auto misfit = [](float correlation) { return std::log(1.01 - correlation); };
  std::vector<double> leads;
  for (std::size_t tile = 0; tile < one.tile_correlations.size(); ++tile) {
    const double lead = misfit(other.tile_correlations[tile]) - misfit(one.tile_correlations[tile]);
    // Clipped, so that a part of the sample that has changed cannot outvote the rest.
    if (std::isfinite(lead)) leads.push_back(std::clamp(lead, -1.5, 1.5));
  }
  if (leads.empty()) return 0;
  // A small lead may only mean that the tile has fallen on a better lit part of the frame.
  double total = 0;
  for (const double lead : leads) total += lead - std::clamp(lead, -0.2, 0.2);
  const double middle = compute_quantile(leads, 0.5);
  for (double& lead : leads) lead = std::abs(lead - middle);
  const double spread = std::max(1.48 * compute_quantile(leads, 0.5), 0.1);
  return total / (spread * std::sqrt(leads.size()));
}

bool is_bridge(const Candidate& free, const Candidate& plain) {
  if (!plain.has_solution()) return false;
  const bool is_tighter =
      plain.fit.residual < 0.8F * free.fit.residual && plain.fit.significance > 0.8F * free.fit.significance;
  return is_tighter || majority_for(plain, free) > -1;
}

}  // namespace driftd
