// Assembles the modules of a detector into one frame.
#pragma once

#include <span>

#include "pipeline/core/image.hpp"

namespace driftd {

struct ModulePlacement {
  int row = 0;  // of the top left corner, after the rotation
  int column = 0;
  int quarter_turn_count = 0;  // clockwise, 0 to 3
};

// `modules` have one format, and each lies inside `shape` at its entry in `placements`. The gaps are invalid.
RawFrame assemble_modules(std::span<const RawFrame> modules, std::span<const ModulePlacement> placements, Shape shape);

}  // namespace driftd
