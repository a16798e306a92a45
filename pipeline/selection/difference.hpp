// Whatever is fixed on the detector cancels in the difference of a frame and its reference. So the difference can show
// that the sample has moved while a stronger pattern holds every fit at rest. No device is involved.
#pragma once

#include <span>

#include "kernels/include/records.h"
#include "pipeline/core/affine_transform.hpp"

namespace driftd {

// What the difference on one level says, were it all due to one shift. Lengths are in pixels of level 0.
struct Difference {
  // `tiles` compare the two images unmoved.
  Difference(std::span<const records::Tile> tiles, int level);

  bool suggests_shift() const { return significance > 3 && least_shift > 0 && least_shift < 1.5 * most_shift; }
  bool may_hide_a_pixel() const { return suggests_shift() && most_shift > 0.8; }

  Point direction;
  double significance = 0;  // of that direction, in standard deviations
  double share = 0;         // of the field that it rests on
  double least_shift = 0;   // a pattern lessens this
  double most_shift = 0;    // and a change in the sample raises this, but neither does both
  // Most of the field stays put and a part has wholly left its place, which nothing seen through a pattern does.
  bool is_one_part = false;
};

// The mean square of the difference in the median tile, whatever the gains. Never 0.
double typical_change(std::span<const records::Tile> tiles);

// If much of the field may have moved as one by a pixel, how far it has moved at least; else 0.
double shift_shown_by(std::span<const Difference> levels);

}  // namespace driftd
