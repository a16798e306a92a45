#include "daemon/writer/valid_area.hpp"

#include <algorithm>
#include <cmath>

namespace driftd {

ValidArea::ValidArea(Shape output_shape, const ResampleOptions& resample)
    : resample_(resample),
      frame_shape_{output_shape.row_count - 2 * resample.margin, output_shape.column_count - 2 * resample.margin},
      min_corner_{-1.0 * resample.margin, -1.0 * resample.margin},
      max_corner_{output_shape.column_count - 1.0 - resample.margin, output_shape.row_count - 1.0 - resample.margin} {}

void ValidArea::add_frame(const AffineTransform& transform) {
  const AffineTransform applied = resample_.interpolation == Interpolation::none ? AffineTransform{} : transform;
  // An output pixel is valid if its nearest source pixel is: up to just under 0.5 pixel beyond the edge pixel centres.
  constexpr double inset = -0.499;
  const double right = frame_shape_.column_count - 1 - inset;
  const double bottom = frame_shape_.row_count - 1 - inset;
  const AffineTransform inverse = applied.inverse();
  const Point top_left = inverse({inset, inset});
  const Point top_right = inverse({right, inset});
  const Point bottom_left = inverse({inset, bottom});
  const Point bottom_right = inverse({right, bottom});
  min_corner_ = {std::max({min_corner_.x, top_left.x, bottom_left.x}),
                 std::max({min_corner_.y, top_left.y, top_right.y})};
  max_corner_ = {std::min({max_corner_.x, top_right.x, bottom_right.x}),
                 std::min({max_corner_.y, bottom_left.y, bottom_right.y})};
}

Region ValidArea::get_region() const {
  if (std::ceil(min_corner_.x) > max_corner_.x || std::ceil(min_corner_.y) > max_corner_.y) return {};
  const auto row = static_cast<int>(std::ceil(min_corner_.y));
  const auto column = static_cast<int>(std::ceil(min_corner_.x));
  return {row + resample_.margin,
          column + resample_.margin,
          {static_cast<int>(std::floor(max_corner_.y)) - row + 1,
           static_cast<int>(std::floor(max_corner_.x)) - column + 1}};
}

}  // namespace driftd
