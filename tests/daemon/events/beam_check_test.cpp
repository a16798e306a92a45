#include "daemon/events/beam_check.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "tests/support/catch.hpp"

namespace driftd {
namespace {

constexpr Shape detector_shape{250, 300};

template <class Distribution>
Image make_random_image(Distribution distribution, unsigned seed) {
  std::mt19937 generator(seed);
  Image image = make_filled_image(detector_shape, 0);
  for (float& pixel : image.pixels) pixel = static_cast<float>(distribution(generator));
  return image;
}

TEST_CASE("noise, offset drift and hot pixels are not beam", "[beam]") {
  const double offset = GENERATE(0.0, 100.0);
  const Image dark = make_random_image(std::normal_distribution(offset, 2.0), 1);
  Image flat = make_random_image(std::normal_distribution(offset * 1.02, 2.0), 2);
  for (std::size_t index = 0; index < flat.pixels.size(); index += 97) flat.pixels[index] = 60000;
  CHECK_FALSE(has_beam(flat, dark));
  CHECK_FALSE(has_beam(dark, dark));
  CHECK(has_beam(make_random_image(std::normal_distribution(offset + 10, 2.0), 3), dark));
}

TEST_CASE("a weak beam is detected on a large offset", "[beam]") {
  const double offset = GENERATE(1000.0, 32768.0);
  const Image dark = make_random_image(std::normal_distribution(offset, 3.0), 1);
  CHECK(has_beam(make_random_image(std::normal_distribution(offset + 40, 7.0), 2), dark));
  CHECK_FALSE(has_beam(make_random_image(std::normal_distribution(offset + 15, 3.0), 2), dark));
}

TEST_CASE("a counting detector has beam at under one count per pixel", "[beam]") {
  const Image dark = make_filled_image(detector_shape, 0);
  CHECK(has_beam(make_random_image(std::poisson_distribution(0.3), 1), dark));
  CHECK_FALSE(has_beam(make_random_image(std::poisson_distribution(0.01), 1), dark));
  CHECK_FALSE(has_beam(dark, dark));
}

TEST_CASE("beam inside a slit or an aperture is detected", "[beam]") {
  const Shape aperture = GENERATE(Shape{4, 200}, Shape{12, 12});
  const Image dark = make_random_image(std::normal_distribution(100.0, 2.0), 1);
  Image flat = make_random_image(std::normal_distribution(100.0, 2.0), 2);
  for (int row = 0; row < aperture.row_count; ++row) std::fill_n(&flat.at(120 + row, 60), aperture.column_count, 500);
  CHECK(has_beam(flat, dark));
}

TEST_CASE("NaN pixels neither hide nor imitate beam", "[beam]") {
  const Image dark = make_filled_image(detector_shape, 100);
  const float level = GENERATE(100.0F, 4000.0F);
  Image flat = make_filled_image(detector_shape, level);
  for (std::size_t index = 0; index < flat.pixels.size(); index += 2) flat.pixels[index] = NAN;
  CHECK(has_beam(flat, dark) == (level > 100));
  CHECK_FALSE(has_beam(make_filled_image(detector_shape, NAN), dark));
}

}  // namespace
}  // namespace driftd
