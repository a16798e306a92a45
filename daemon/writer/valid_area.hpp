#pragma once

#include "pipeline/core/affine_transform.hpp"
#include "pipeline/core/processing_options.hpp"

namespace driftd {

// An axis-aligned rectangle of the output that maps inside the detector area in every frame added so far.
class ValidArea {
 public:
  ValidArea(Shape output_shape, const ResampleOptions& resample);

  void add_frame(const AffineTransform& transform);
  Region get_region() const;

 private:
  ResampleOptions resample_;
  Shape frame_shape_;  // without the margin
  Point min_corner_;
  Point max_corner_;
};

}  // namespace driftd
