#include "daemon/writer/valid_area.hpp"

#include <random>

#include "tests/support/catch.hpp"

namespace driftd {
namespace {

TEST_CASE("the valid area of translated frames is maximal", "[writer]") {
  const ResampleOptions resample{.margin = 10};
  ValidArea area({120, 220}, resample);
  area.add_frame({});
  CHECK(area.get_region() == Region{10, 10, {100, 200}});
  area.add_frame(AffineTransform::make_translation({3.4, -2.6}));
  CHECK(area.get_region() == Region{13, 10, {97, 197}});
  area.add_frame(AffineTransform::make_translation({500, 0}));
  CHECK(area.get_region() == Region{});

  ValidArea unresampled({100, 200}, {.interpolation = Interpolation::none});
  unresampled.add_frame(AffineTransform::make_translation({30, 30}));
  CHECK(unresampled.get_region() == Region{0, 0, {100, 200}});
}

TEST_CASE("the valid area lies inside every rotated and scaled frame", "[writer]") {
  std::mt19937 generator(1);
  std::uniform_real_distribution<double> uniform(-1, 1);
  const Shape shape{100, 200};
  for (int trial = 0; trial < 200; ++trial) {
    const AffineTransform transform =
        AffineTransform::make_similarity(get_centre(shape), 0.2 * uniform(generator), 1 + 0.1 * uniform(generator),
                                         {9 * uniform(generator), 9 * uniform(generator)});
    ValidArea area(shape, {});
    area.add_frame(transform);
    const Region region = area.get_region();
    REQUIRE(region.shape.get_pixel_count() > shape.get_pixel_count() / 4);
    for (const int row : {region.row, region.row + region.shape.row_count - 1}) {
      for (const int column : {region.column, region.column + region.shape.column_count - 1}) {
        const Point source = transform({1.0 * column, 1.0 * row});
        REQUIRE((source.x > -0.5 && source.x < shape.column_count - 0.5 && source.y > -0.5 &&
                 source.y < shape.row_count - 0.5));
      }
    }
  }
}

}  // namespace
}  // namespace driftd
