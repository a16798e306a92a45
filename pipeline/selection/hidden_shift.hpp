// Two frames less their reference hold no pattern, only the sample's edges, which lie half way to where it has moved.
// So they show a shift against each other however strong the pattern is, and none if a still sample merely changes.
// No device is involved.
#pragma once

#include <span>

#include "kernels/include/records.h"

namespace driftd {

// Tiles that compare the reference, an earlier frame and a later one, all unmoved.
struct ThreeViews {
  std::span<const records::Tile> reference_alone;
  std::span<const records::Tile> reference_to_earlier;
  std::span<const records::Tile> reference_to_later;
  std::span<const records::Tile> earlier_to_later;
};

// From the earlier frame to the later, in pixels of the level.
struct HiddenShift {
  explicit HiddenShift(const ThreeViews& views);

  double significance = 0;  // in standard deviations
  double share = 0;         // of the field that it rests on
  double length = 0;        // noise lessens this
  double open_length = 0;   // what the frames themselves show of it there
  double breadth = 1;       // the edges across its way over those along it: near 0 for stripes
};

}  // namespace driftd
