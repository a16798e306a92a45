#include "pipeline/selection/hidden_shift.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "pipeline/core/affine_transform.hpp"

namespace driftd {
namespace {

// Of two images over a tile. Each is linear in both, so those of differences follow from those of the images.
struct Products {
  double plain = 0;
  double xx = 0, xy = 0, yy = 0;
  Point pull;

  // `order` is -1 to swap the images.
  void add(const records::Tile& tile, double weight, double order = 1) {
    const double steep = weight * tile.gradient_energy;
    plain += weight * tile.cross_energy;
    xx += steep * tile.hessian_xx;
    xy += steep * tile.hessian_xy;
    yy += steep * tile.hessian_yy;
    pull = {pull.x + order * steep * tile.cost_gradient_x, pull.y + order * steep * tile.cost_gradient_y};
  }
  double pull_along(Point way) const { return pull.x * way.x + pull.y * way.y; }
  double grip_along(Point way) const { return xx * way.x * way.x + 2 * xy * way.x * way.y + yy * way.y * way.y; }
};

struct Vote {
  Products differences;  // weighted
  Products frames;
};

std::vector<Vote> votes_of(const ThreeViews& views) {
  std::vector<Vote> votes;
  for (std::size_t index = 0; index < views.reference_alone.size(); ++index) {
    const records::Tile& alone = views.reference_alone[index];
    const records::Tile& earlier = views.reference_to_earlier[index];
    const records::Tile& later = views.reference_to_later[index];
    const records::Tile& between = views.earlier_to_later[index];
    // The pattern cancels only over the very same pixels.
    const auto [fewest, most] =
        std::minmax({alone.pixel_count, earlier.pixel_count, later.pixel_count, between.pixel_count});
    if (fewest == 0 || fewest != most) continue;
    const double earlier_gain = 1.0 * earlier.cross_energy / alone.cross_energy;
    const double later_gain = 1.0 * later.cross_energy / alone.cross_energy;
    const double earlier_change = earlier.frame_energy - earlier_gain * earlier.cross_energy;
    const double later_change = later.frame_energy - later_gain * later.cross_energy;
    if (std::min(earlier_change, later_change) < 1e-5 * alone.reference_energy) continue;  // rounding
    // The edges of the two differences have like or opposite signs, by the ways that the sample went.
    const double weight = (between.cross_energy - earlier_gain * later.cross_energy) / (earlier_change * later_change);
    Vote& vote = votes.emplace_back();
    vote.differences.add(between, weight);
    vote.differences.add(earlier, -weight * later_gain, -1);
    vote.differences.add(later, -weight * earlier_gain);
    vote.differences.add(alone, weight * earlier_gain * later_gain, 0);
    vote.frames.add(between, 1 / between.gradient_energy);
  }
  return votes;
}

}  // namespace

HiddenShift::HiddenShift(const ThreeViews& views) {
  const std::vector<Vote> votes = votes_of(views);
  Point pull;
  for (const Vote& vote : votes) pull = {pull.x + vote.differences.pull.x, pull.y + vote.differences.pull.y};
  const double strength = std::hypot(pull.x, pull.y);
  if (!(strength > 0)) return;
  const Point way{pull.x / strength, pull.y / strength};

  double scatter = 0;
  double grip = 0;
  double cross_grip = 0;
  double open_pull = 0;
  double open_grip = 0;
  for (const Vote& vote : votes) {
    const double own_pull = vote.differences.pull_along(way);
    scatter += own_pull * own_pull;
    grip += vote.differences.grip_along(way);
    cross_grip += vote.differences.grip_along({-way.y, way.x});
    open_pull += std::max(own_pull, 0.0) * vote.frames.pull_along(way);
    open_grip += std::max(own_pull, 0.0) * vote.frames.grip_along(way);
  }
  const auto count = static_cast<double>(votes.size());
  share = std::min(strength * strength / (scatter * count), 0.99);
  // The scatter holds the shift too, which would hide it among the few tiles of a coarse level.
  significance = std::sqrt(-(count - 1) * std::log(1 - share));
  length = 2 * strength / std::abs(grip);
  breadth = cross_grip / grip;
  open_length = open_pull / open_grip;
}

}  // namespace driftd
