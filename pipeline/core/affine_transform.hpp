#pragma once

#include <array>

#include "pipeline/core/image.hpp"

namespace driftd {

// x is the column; pixel centres are whole numbers.
struct Point {
  double x = 0;
  double y = 0;
};

Point get_centre(Shape shape);

// Maps (x, y, 1) of the reference to (x, y) of a frame. The matrix is 2 x 3, row-major.
struct AffineTransform {
  std::array<double, 6> matrix{1, 0, 0, 0, 1, 0};

  static AffineTransform make_translation(Point shift);
  // Rotates and scales about `centre`, then translates.
  static AffineTransform make_similarity(Point centre, double radians, double scale, Point shift);

  Point operator()(Point point) const;
  // (a * b)(point) is a(b(point)).
  AffineTransform operator*(const AffineTransform& first) const;
  AffineTransform inverse() const;
  // The displacement of `point`.
  Point get_shift_at(Point point) const;
  bool operator==(const AffineTransform&) const = default;
};

// The distance between the images of `point` under the two transforms.
double compute_distance_at(Point point, const AffineTransform& first, const AffineTransform& second);

// The same as an RMS over the central three quarters of an image of `shape`.
double compute_rms_distance(const AffineTransform& first, const AffineTransform& second, Shape shape);

}  // namespace driftd
