#include "pipeline/selection/difference.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "pipeline/core/statistics.hpp"

namespace driftd {
namespace {

double inner(Point a, Point b) { return a.x * b.x + a.y * b.y; }

// Half the mean square of the difference, once the gains are equal.
double change_in(const records::Tile& tile) {
  return std::max((std::sqrt(1.0 * tile.reference_energy * tile.frame_energy) - tile.cross_energy) / tile.pixel_count,
                  1e-15);
}

}  // namespace

Difference::Difference(std::span<const records::Tile> tiles, int level) {
  std::vector<records::Tile> seen;
  std::ranges::copy_if(tiles, std::back_inserter(seen), [](const records::Tile& tile) { return tile.pixel_count > 0; });
  if (seen.empty()) return;
  std::vector<double> changes(seen.size());
  std::ranges::transform(seen, changes.begin(), change_in);
  const double noise = compute_quantile(changes, 0.15);

  // A tile counts by the shift that its change suggests over the variance of its pull, but none may lead.
  std::vector<double> weights;
  for (std::size_t index = 0; index < seen.size(); ++index) {
    const double signal = std::sqrt(std::max(changes[index] - noise, 0.0) * seen[index].pixel_count);
    weights.push_back(signal / (changes[index] * seen[index].gradient_energy));
  }
  const double heaviest = compute_quantile(weights, 0.9);
  std::vector<Point> pulls;
  Point pull;
  double change = 0;
  for (std::size_t index = 0; index < seen.size(); ++index) {
    const records::Tile& tile = seen[index];
    const double weight = weights[index] = std::min(weights[index], heaviest);
    pulls.push_back(
        {weight * tile.gradient_energy * tile.cost_gradient_x, weight * tile.gradient_energy * tile.cost_gradient_y});
    pull = {pull.x + pulls.back().x, pull.y + pulls.back().y};
    change += weight * (changes[index] - noise) * tile.pixel_count;
  }
  const double strength = std::hypot(pull.x, pull.y);
  if (!(strength > 0)) return;
  direction = {pull.x / strength, pull.y / strength};

  double scatter = 0;
  double stiffness = 0;
  int still = 0;
  int gone = 0;
  for (std::size_t index = 0; index < seen.size(); ++index) {
    const records::Tile& tile = seen[index];
    const auto [x, y] = direction;
    scatter += std::pow(inner(pulls[index], direction), 2);
    const double grip = tile.hessian_xx * x * x + 2 * tile.hessian_xy * x * y + tile.hessian_yy * y * y;
    stiffness += weights[index] * tile.gradient_energy * grip;
    const double own_pull = inner({tile.cost_gradient_x, tile.cost_gradient_y}, direction);
    still += tile.hessian_xx + tile.hessian_yy > 0.5 && std::abs(own_pull) < 0.25 * grip ? 1 : 0;
    gone += changes[index] > 3 * noise && own_pull > 0.5 * grip ? 1 : 0;
  }
  const auto count = static_cast<double>(seen.size());
  is_one_part = still > 0.66 * count && gone > 0.1 * count;
  significance = strength / std::sqrt(scatter);
  share = significance * significance / count;
  // The pull grows with the shift and the change with its square, and a fixed pattern adds to neither.
  least_shift = (1 << level) * strength / stiffness;
  most_shift = (1 << level) * 1.8 * change / strength;
}

double typical_change(std::span<const records::Tile> tiles) {
  std::vector<double> changes;
  for (const records::Tile& tile : tiles) {
    if (tile.pixel_count > 0) changes.push_back(2 * change_in(tile));
  }
  return changes.empty() ? INFINITY : compute_quantile(changes, 0.5);
}

double shift_shown_by(std::span<const Difference> levels) {
  std::vector<Difference> telling;
  std::ranges::copy_if(levels, std::back_inserter(telling), &Difference::suggests_shift);
  if (telling.empty()) return 0;
  const Difference tightest = std::ranges::min(telling, {}, &Difference::most_shift);
  std::erase_if(telling, [&](const Difference& level) { return inner(level.direction, tightest.direction) < 0.7; });
  const auto highest = [&](double Difference::* figure) { return std::ranges::max(telling, {}, figure).*figure; };
  const Difference clearest = std::ranges::max(telling, {}, &Difference::significance);
  const bool is_clear =
      telling.size() >= 2 && clearest.significance > 3.7 && !clearest.is_one_part && highest(&Difference::share) > 0.18;
  return is_clear && tightest.may_hide_a_pixel() ? highest(&Difference::least_shift) : 0;
}

}  // namespace driftd
