#include "pipeline/core/pyramid_geometry.hpp"

#include <algorithm>
#include <cmath>
#include <complex>

#include "pipeline/core/record_conversion.hpp"

namespace driftd {
namespace {

constexpr double max_level_0_pixel_count = 1.5e6;
constexpr std::size_t min_sift_pixel_count = 200'000;
constexpr std::size_t max_sift_pixel_count = 400'000;
constexpr int max_correlation_side = 320;
constexpr int min_level_side = 32;
constexpr int min_tile_count = 100;

// Clips the bounds to `frame_shape`. The result has at least one pixel.
Region clip_region(int top, int left, int bottom, int right, Shape frame_shape) {
  top = std::clamp(top, 0, frame_shape.row_count - 1);
  left = std::clamp(left, 0, frame_shape.column_count - 1);
  return {top,
          left,
          {std::clamp(bottom, top + 1, frame_shape.row_count) - top,
           std::clamp(right, left + 1, frame_shape.column_count) - left}};
}

Region compute_binned_region(const ProcessingOptions& options, Shape frame_shape) {
  if (!options.registration.region) return {.shape = frame_shape};
  const auto [row, column, shape] = *options.registration.region;
  const Region roi = options.correction.roi.value_or(Region{});
  const Shape binning = options.correction.binning;
  return clip_region((row - roi.row) / binning.row_count, (column - roi.column) / binning.column_count,
                     divide_round_up(row - roi.row + shape.row_count, binning.row_count),
                     divide_round_up(column - roi.column + shape.column_count, binning.column_count), frame_shape);
}

Region compute_search_area(const Region& region, double max_drift, Shape frame_shape) {
  const int longest_side = std::max(region.shape.row_count, region.shape.column_count);
  const int margin =
      std::isfinite(max_drift) ? static_cast<int>(std::min<double>(max_drift, max_frame_side)) + 16 : longest_side;
  return clip_region(region.row - margin, region.column - margin, region.row + region.shape.row_count + margin,
                     region.column + region.shape.column_count + margin, frame_shape);
}

int select_tile_side(double pixel_count) {
  int side = records::MAX_TILE_SIZE;
  while (side > 8 && pixel_count < min_tile_count * side * side) side /= 2;
  return side;
}

}  // namespace

static_assert(static_cast<int>(MotionModel::affine) == records::AFFINE);

PyramidGeometry::PyramidGeometry(const ProcessingOptions& options, Shape detector_shape)
    : frame_shape(options.get_binned_shape(detector_shape)),
      region(compute_binned_region(options, frame_shape)),
      search_area(compute_search_area(region, options.registration.max_drift, frame_shape)),
      decimation(static_cast<int>(
          std::ceil(std::sqrt(static_cast<double>(search_area.shape.get_pixel_count()) / max_level_0_pixel_count)))),
      pixel_aspect(1.0 * options.correction.binning.column_count / options.correction.binning.row_count) {
  const int region_side = std::min(region.shape.row_count, region.shape.column_count);
  Shape shape{search_area.shape.row_count / decimation, search_area.shape.column_count / decimation};
  int total_pixel_count = 0;
  for (int pixel_size = decimation; levels.level_count < records::MAX_LEVELS; pixel_size *= 2) {
    if (levels.level_count > 0 && region_side < min_level_side * pixel_size) break;
    levels.level[levels.level_count++] = {
        {shape.column_count, shape.row_count, total_pixel_count},
        select_tile_side(static_cast<double>(region.shape.get_pixel_count()) / pixel_size / pixel_size)};
    total_pixel_count += static_cast<int>(shape.get_pixel_count());
    shape = {divide_round_up(shape.row_count, 2), divide_round_up(shape.column_count, 2)};
  }
  for (records::Level& level : levels.level) level.plane.stride = total_pixel_count;

  const auto find_first_level = [&](auto predicate) {
    int level = 0;
    while (level + 1 < levels.level_count && !predicate(get_level_shape(level))) ++level;
    return level;
  };
  // SIFT provides only an initial guess, for which half resolution suffices unless the frame is small.
  const std::size_t sift_pixel_limit =
      std::clamp(get_level_shape(0).get_pixel_count() / 2, min_sift_pixel_count, max_sift_pixel_count);
  sift_level = find_first_level([&](Shape level_shape) { return level_shape.get_pixel_count() <= sift_pixel_limit; });
  correlation_level = find_first_level([](Shape level_shape) {
    return std::max(level_shape.row_count, level_shape.column_count) <= max_correlation_side;
  });
  score_level = std::min({correlation_level + 1, levels.level_count - 1, 2});
}

Shape PyramidGeometry::get_level_shape(int level) const {
  return {levels.level[level].plane.height, levels.level[level].plane.width};
}

AffineTransform PyramidGeometry::get_level_to_frame(int level) const {
  const double pixel_size = decimation << level;
  return {{pixel_size, 0, search_area.column + (decimation - 1) / 2.0, 0, pixel_size,
           search_area.row + (decimation - 1) / 2.0}};
}

AffineTransform PyramidGeometry::to_level_coordinates(const AffineTransform& frame_transform, int level) const {
  return get_level_to_frame(level).inverse() * frame_transform * get_level_to_frame(level);
}

AffineTransform PyramidGeometry::to_frame_coordinates(const AffineTransform& level_transform, int level) const {
  return get_level_to_frame(level) * level_transform * get_level_to_frame(level).inverse();
}

Point PyramidGeometry::get_region_centre() const {
  const Point local_centre = get_centre(region.shape);
  return {region.column + local_centre.x, region.row + local_centre.y};
}

double PyramidGeometry::compute_gyration_radius(Shape shape) const {
  return std::hypot(shape.column_count * pixel_aspect, shape.row_count / pixel_aspect) / std::sqrt(12);
}

double PyramidGeometry::compute_lever_ratio() const {
  const Point frame_centre = get_centre(frame_shape);
  return std::hypot(compute_gyration_radius(frame_shape), (get_region_centre().x - frame_centre.x) * pixel_aspect,
                    (get_region_centre().y - frame_centre.y) / pixel_aspect) /
         compute_gyration_radius(search_area.shape);
}

double PyramidGeometry::compute_region_distance(const AffineTransform& first, const AffineTransform& second) const {
  const AffineTransform from_region = AffineTransform::make_translation({1.0 * region.column, 1.0 * region.row});
  return compute_rms_distance(first * from_region, second * from_region, region.shape);
}

double PyramidGeometry::compute_overlap(const AffineTransform& transform) const {
  const Point shift = transform.get_shift_at(get_region_centre());
  return (1 - std::abs(shift.x) / frame_shape.column_count) * (1 - std::abs(shift.y) / frame_shape.row_count);
}

AffineTransform PyramidGeometry::convert_to_transform(const records::Pose& pose) const {
  const Point pivot = get_level_0_centre();
  return to_frame_coordinates(
      to_transform(records::pose_to_motion(pose, static_cast<float>(pivot.x), static_cast<float>(pivot.y),
                                           static_cast<float>(pixel_aspect))),
      0);
}

records::Pose PyramidGeometry::convert_to_pose(const AffineTransform& transform) const {
  auto matrix = transform.matrix;
  matrix[1] *= pixel_aspect;
  matrix[3] /= pixel_aspect;
  const Point shift = transform.get_shift_at(get_region_centre());
  const std::complex scaled_rotation((matrix[0] + matrix[4]) / 2, (matrix[3] - matrix[1]) / 2);
  const std::complex<float> logarithm(std::log(scaled_rotation));
  const std::complex<float> skew(std::complex((matrix[0] - matrix[4]) / 2, (matrix[3] + matrix[1]) / 2) /
                                 scaled_rotation);
  return {static_cast<float>(shift.x / decimation),
          static_cast<float>(shift.y / decimation),
          logarithm.imag(),
          logarithm.real(),
          skew.real(),
          skew.imag()};
}

AffineTransform PyramidGeometry::restrict_to_model(MotionModel model, const AffineTransform& transform) const {
  records::Pose pose = convert_to_pose(transform);
  if (model < MotionModel::affine) pose.stretch = pose.shear = 0;
  if (model < MotionModel::similarity) pose.log_scale = 0;
  if (model < MotionModel::rigid) pose.rotation = 0;
  return convert_to_transform(pose);
}

}  // namespace driftd
