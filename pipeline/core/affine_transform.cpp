#include "pipeline/core/affine_transform.hpp"

#include <Eigen/Geometry>
#include <cmath>

namespace driftd {
namespace {

using EigenTransform = Eigen::Transform<double, 2, Eigen::AffineCompact, Eigen::RowMajor | Eigen::DontAlign>;

EigenTransform to_eigen(const AffineTransform& transform) {
  return EigenTransform(EigenTransform::MatrixType::Map(transform.matrix.data()));
}

AffineTransform from_eigen(const EigenTransform& transform) {
  AffineTransform result;
  EigenTransform::MatrixType::Map(result.matrix.data()) = transform.matrix();
  return result;
}

}  // namespace

Point get_centre(Shape shape) { return {(shape.column_count - 1) / 2.0, (shape.row_count - 1) / 2.0}; }

AffineTransform AffineTransform::make_translation(Point shift) { return {{1, 0, shift.x, 0, 1, shift.y}}; }

AffineTransform AffineTransform::make_similarity(Point centre, double radians, double scale, Point shift) {
  const double cosine = scale * std::cos(radians);
  const double sine = scale * std::sin(radians);
  const AffineTransform rotation{{cosine, -sine, centre.x + shift.x, sine, cosine, centre.y + shift.y}};
  return rotation * make_translation({-centre.x, -centre.y});
}

// Written out, because candidate selection calls these for every tile while the device waits, and Eigen is slower.
Point AffineTransform::operator()(Point point) const {
  return {matrix[0] * point.x + matrix[1] * point.y + matrix[2], matrix[3] * point.x + matrix[4] * point.y + matrix[5]};
}

AffineTransform AffineTransform::operator*(const AffineTransform& first) const {
  const auto& [xx, xy, x, yx, yy, y] = first.matrix;
  const Point origin = (*this)({x, y});
  return {{matrix[0] * xx + matrix[1] * yx, matrix[0] * xy + matrix[1] * yy, origin.x, matrix[3] * xx + matrix[4] * yx,
           matrix[3] * xy + matrix[4] * yy, origin.y}};
}

AffineTransform AffineTransform::inverse() const { return from_eigen(to_eigen(*this).inverse()); }

Point AffineTransform::get_shift_at(Point point) const {
  const Point moved = (*this)(point);
  return {moved.x - point.x, moved.y - point.y};
}

double compute_distance_at(Point point, const AffineTransform& first, const AffineTransform& second) {
  return std::hypot(first(point).x - second(point).x, first(point).y - second(point).y);
}

double compute_rms_distance(const AffineTransform& first, const AffineTransform& second, Shape shape) {
  // Four points with the variance of a 5 x 5 grid over the central three quarters give that grid's RMS.
  const double offset = 0.375 / std::sqrt(2.0);
  const Point centre = get_centre(shape);
  double sum = 0;
  for (const double x_offset : {-offset, offset}) {
    for (const double y_offset : {-offset, offset}) {
      const Point point{centre.x + x_offset * shape.column_count, centre.y + y_offset * shape.row_count};
      sum += std::pow(first(point).x - second(point).x, 2) + std::pow(first(point).y - second(point).y, 2);
    }
  }
  return std::sqrt(sum / 4);
}

}  // namespace driftd
