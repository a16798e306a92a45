#include <numbers>

#include "pipeline/core/pyramid_geometry.hpp"
#include "pipeline/core/record_conversion.hpp"
#include "tests/support/catch.hpp"

namespace driftd {
namespace {

const AffineTransform sheared_transform{{1.1, 0.2, -30, -0.05, 0.9, 12}};
constexpr Shape test_frame_shape{300, 500};

}  // namespace

TEST_CASE("A similarity rotates x towards y about its centre, then translates", "[core]") {
  const AffineTransform transform = AffineTransform::make_similarity({10, 20}, std::numbers::pi / 2, 2, {1, -1});
  CHECK(transform.get_shift_at({10, 20}).x == Approx(1));
  CHECK(transform.get_shift_at({10, 20}).y == Approx(-1));
  CHECK(transform(Point{13, 20}).x == Approx(11));
  CHECK(transform(Point{13, 20}).y == Approx(25));
}

TEST_CASE("Transforms compose right to left and are invertible", "[core]") {
  const AffineTransform rotation = AffineTransform::make_similarity({5, 7}, 0.3, 1.2, {1, 2});
  const Point point{40, -9};
  CHECK((sheared_transform * rotation)(point).x == Approx(sheared_transform(rotation(point)).x));
  CHECK((sheared_transform * rotation)(point).y == Approx(sheared_transform(rotation(point)).y));
  CHECK(compute_rms_distance(sheared_transform.inverse() * sheared_transform, {}, test_frame_shape) < 1e-12);
  CHECK(compute_rms_distance(to_transform(to_motion(sheared_transform)), sheared_transform, test_frame_shape) < 1e-4);
}

TEST_CASE("The distance of two transforms is the RMS over the central three quarters", "[core]") {
  const Point centre = get_centre(test_frame_shape);
  double sum = 0;
  for (int row = -2; row <= 2; ++row) {
    for (int column = -2; column <= 2; ++column) {
      const Point shift = sheared_transform.get_shift_at({centre.x + 0.75 * test_frame_shape.column_count * column / 4,
                                                          centre.y + 0.75 * test_frame_shape.row_count * row / 4});
      sum += shift.x * shift.x + shift.y * shift.y;
    }
  }
  CHECK(compute_rms_distance(sheared_transform, {}, test_frame_shape) == Approx(std::sqrt(sum / 25)));
}

TEST_CASE("A transform round-trips through a pose and through each pyramid level", "[core]") {
  const Shape binning = GENERATE(Shape{1, 1}, Shape{1, 2}, Shape{2, 1});
  const PyramidGeometry geometry(
      {.correction = {.binning = binning}, .registration = {.region = Region{700, 900, {1500, 1100}}}}, {3001, 4003});
  REQUIRE(geometry.decimation > 1);
  CHECK(compute_rms_distance(geometry.convert_to_transform(geometry.convert_to_pose(sheared_transform)),
                             sheared_transform, geometry.frame_shape) < 1e-2);
  for (int level = 0; level < geometry.levels.level_count; ++level) {
    CHECK(compute_rms_distance(
              geometry.to_frame_coordinates(geometry.to_level_coordinates(sheared_transform, level), level),
              sheared_transform, geometry.frame_shape) < 1e-9);
    CHECK(geometry.to_level_coordinates(AffineTransform::make_translation({24, 0}), level).matrix[2] ==
          Approx(24.0 / (geometry.decimation << level)));
  }
}

}  // namespace driftd
