// Conversions between the host's geometry types and the kernels' records.
#pragma once

#include "kernels/include/records.h"
#include "pipeline/core/affine_transform.hpp"

namespace driftd {

inline records::Motion to_motion(const AffineTransform& transform) {
  const auto subtract_identity = [&](int index, double identity) {
    return static_cast<float>(transform.matrix.at(index) - identity);
  };
  return {subtract_identity(0, 1), subtract_identity(1, 0), subtract_identity(2, 0),
          subtract_identity(3, 0), subtract_identity(4, 1), subtract_identity(5, 0)};
}

inline AffineTransform to_transform(const records::Motion& motion) {
  return {{1.0 + motion.xx, motion.xy, motion.x, motion.yx, 1.0 + motion.yy, motion.y}};
}

inline records::Box to_box(const Region& region) {
  return {region.column, region.row, region.shape.column_count, region.shape.row_count};
}

}  // namespace driftd
