#include <algorithm>
#include <cmath>
#include <random>

#include "daemon/calibration/run_reducer.hpp"
#include "tests/support/catch.hpp"

namespace driftd {
namespace {

float compute_reference_median(std::vector<float> values) {
  std::erase_if(values, [](float value) { return std::isnan(value); });
  std::ranges::sort(values);
  return values.empty() ? NAN : (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

TEST_CASE("the median is exact for any number of frames, in memory and spilled to disk", "[calibration]") {
  std::mt19937 random(1);
  const std::size_t memory_bytes = GENERATE(1 << 20, 700);
  const Shape shape{3, 37};
  for (const int frame_count : {1, 2, 3, 4, 5, 6, 7, 8, 9, 15, 16, 17, 31, 33, 64, 100, 257}) {
    MedianStack stack(memory_bytes);
    std::vector<std::vector<float>> pixel_samples(shape.get_pixel_count());
    for (int frame = 0; frame < frame_count; ++frame) {
      std::vector<std::uint16_t> pixels;
      for (std::vector<float>& samples : pixel_samples) {
        const bool is_invalid = pixels.empty() || random() % 7 == 0;
        pixels.push_back(is_invalid ? 65535 : random() % 1000);
        samples.push_back(is_invalid ? NAN : static_cast<float>(pixels.back()));
      }
      RawFrame raw = make_raw_frame(PixelType::uint16, shape, pixels);
      raw.maximum_is_invalid = true;
      stack.add_frame(raw);
    }
    const Image median = stack.compute_median();
    for (std::size_t pixel = 0; pixel < shape.get_pixel_count(); ++pixel) {
      const float expected = compute_reference_median(pixel_samples[pixel]);
      CAPTURE(frame_count, pixel, expected, median.pixels[pixel]);
      REQUIRE((std::isnan(expected) ? std::isnan(median.pixels[pixel]) : median.pixels[pixel] == expected));
    }
  }
}

TEST_CASE("a median rejects frames beyond the frame limit", "[calibration]") {
  MedianStack stack;
  const RawFrame frame = make_raw_frame(PixelType::uint8, {1, 1}, std::vector<std::uint8_t>{7});
  for (std::size_t frame_count = 0; frame_count < MedianStack::max_frame_count; ++frame_count) stack.add_frame(frame);
  CHECK_THROWS_AS(stack.add_frame(frame), std::invalid_argument);
  CHECK(stack.compute_median().pixels == std::vector<float>{7});
}

TEST_CASE("a mean excludes invalid pixels, and a mask includes them", "[calibration]") {
  RunReducer dark(CalibrationRole::dark, Reduction::mean);
  RunReducer mask(CalibrationRole::mask, Reduction::median);
  for (const auto& pixels : {std::vector<float>{0, 1, NAN, NAN, 0}, {0, -1, 4, NAN, 3}}) {
    const Frame frame{.raw = make_raw_frame(PixelType::float32, {1, 5}, pixels)};
    dark.add_frame(frame);
    mask.add_frame(frame);
  }
  const Image mean = *dark.compute_result().image;
  CHECK(mean.pixels[1] == 0);
  CHECK(mean.pixels[2] == 4);
  CHECK(std::isnan(mean.pixels[3]));
  CHECK(mean.pixels[4] == 1.5);
  CHECK(mask.compute_result().image->pixels == std::vector<float>{0, 1, 1, 1, 1});
}

}  // namespace
}  // namespace driftd
