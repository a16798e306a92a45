#include <algorithm>
#include <numeric>
#include <random>

#include "pipeline/estimation/gaussian_taps.hpp"
#include "pipeline/estimation/kernels.hpp"
#include "tests/support/kernel_fixture.hpp"

namespace driftd::kernel_tests {
namespace {

double compute_fraction_below(const Image& image, float threshold) {
  const auto count = std::ranges::count_if(image.pixels, [&](float value) { return value < threshold; });
  return static_cast<double>(count) / static_cast<double>(image.pixels.size());
}

Image render_grain_transmission(Shape shape) {
  const Image absorbance = render_grains(shape);
  return generate_image(shape, [&](int x, int y) { return std::exp(-absorbance.at(y, x)); });
}

Image compute_expected_base_level(const Image& frame, records::IntensityRange intensity_range, int step) {
  const auto compute_log_ratio = [&](double value) {
    return std::log((value + intensity_range.pedestal) / (intensity_range.low + intensity_range.pedestal));
  };
  return generate_image({frame.shape.row_count / step, frame.shape.column_count / step}, [&](int x, int y) {
    double sum = 0;
    for (int index = 0; index < step * step; ++index) sum += frame.at(y * step + index / step, x * step + index % step);
    return compute_log_ratio(sum / step / step) / compute_log_ratio(intensity_range.high);
  });
}

struct MaskedBlurResult {
  double value = 0;
  double coverage = 0;  // fraction of the filter weight on valid pixels
};

MaskedBlurResult compute_masked_blur(const Image& image, std::span<const float> taps, int x, int y) {
  const int radius = static_cast<int>(taps.size()) - 1;
  MaskedBlurResult sum;
  for (int dy = -radius; dy <= radius; ++dy) {
    for (int dx = -radius; dx <= radius; ++dx) {
      const double pixel = get_pixel_or_nan(image, x + dx, y + dy);
      const double weight = taps[std::abs(dx)] * taps[std::abs(dy)];
      if (!std::isnan(pixel)) sum = {sum.value + weight * pixel, sum.coverage + weight};
    }
  }
  return {sum.value / sum.coverage, sum.coverage};
}

// A pixel must be NaN if `coverage` is below 0.4, must equal `value` from 0.95 on, and may be either in between.
double get_expected_for_coverage(double actual, double value, double coverage) {
  return coverage < 0.4 || (coverage < 0.95 && std::isnan(actual)) ? NAN : value;
}

Image add_gaussian_noise(Image image, double sigma, unsigned seed) {
  std::mt19937 generator(seed);
  std::normal_distribution<double> noise(0, sigma);
  for (float& pixel : image.pixels) pixel += static_cast<float>(noise(generator));
  return image;
}

}  // namespace

TEST_CASE("The intensity range is set by the percentiles of the valid pixels", "[kernels]") {
  WITH_EACH_TUNING(device);
  const Shape shape{75, 131};
  const std::vector frames{make_random_image(shape, 1, 500, 900), make_random_image(shape, 2, -3, 1),
                           add_gaussian_noise(render_grain_transmission(shape), 0.02, 3)};
  std::vector<Image> corrupted = frames;
  fill_region(corrupted[0], {0, 40, {75, 30}}, 0);
  fill_region(corrupted[1], {10, 0, {20, 131}}, NAN);
  fill_region(corrupted[1], {40, 0, {5, 131}}, -INFINITY);
  const PyramidGeometry geometry({}, shape);
  const auto intensity_ranges =
      device.read(build_pyramid(device, geometry, corrupted).get_intensity_ranges(), frames.size());
  for (int frame = 0; frame < 3; ++frame) {
    CAPTURE(frame);
    CHECK(compute_fraction_below(frames[frame], intensity_ranges[frame].low) == Approx(0.01).margin(0.008));
    CHECK(compute_fraction_below(frames[frame], intensity_ranges[frame].high) == Approx(0.99).margin(0.008));
  }
}

TEST_CASE("The pedestal is derived from the means of the lowest and highest 1% of pixels", "[kernels][small]") {
  WITH_EACH_TUNING(device);
  const Shape shape{75, 131};
  const Image background = make_random_image(shape, 1, 10, 12);
  const int row_count = GENERATE(6, 8, 10, 12);
  const Image frame = generate_image(shape, [&](int x, int y) {
    return background.at(y, x) + (x >= 40 && x < 50 && y >= 30 && y < 30 + row_count ? 500.0F : 0.0F);
  });
  std::vector<float> sorted = frame.pixels;
  std::ranges::sort(sorted);
  const std::ptrdiff_t tail_count = std::ssize(sorted) / 100;
  const double low_tail_mean =
      std::reduce(sorted.begin(), sorted.begin() + tail_count, 0.0) / static_cast<double>(tail_count);
  const double high_tail_mean =
      std::reduce(sorted.end() - tail_count, sorted.end(), 0.0) / static_cast<double>(tail_count);
  const auto intensity_range =
      device.read(build_pyramid(device, PyramidGeometry({}, shape), {frame}).get_intensity_ranges(), 1).front();
  CHECK(intensity_range.pedestal == Approx(0.5 * (high_tail_mean - low_tail_mean) - low_tail_mean).epsilon(0.2));
}

TEST_CASE("The base level is the downsampled frame on a logarithmic scale", "[kernels]") {
  WITH_EACH_TUNING(device);
  const Shape shape = GENERATE(Shape{37, 51}, Shape{5, records::ROW_SEGMENT_LENGTH + 37}, Shape{1201, 1303});
  const std::vector frames{make_random_image(shape, 1, 500, 900), make_random_image(shape, 2, -3, 1)};
  const PyramidGeometry geometry({}, shape);
  const Pyramid pyramid = build_pyramid(device, geometry, frames);
  const auto intensity_ranges = device.read(pyramid.get_intensity_ranges(), frames.size());
  for (int frame = 0; frame < 2; ++frame) {
    CHECK(describe_mismatch(download_image(device, pyramid.get_images(), geometry.levels.level[0].plane, frame),
                            compute_expected_base_level(frames[frame], intensity_ranges[frame], geometry.decimation),
                            2e-4) == "none");
  }
}

TEST_CASE("Hot, dead and masked pixels are NaN in the base level and affect no other pixel", "[kernels][small]") {
  WITH_EACH_TUNING(device);
  const Shape shape{19, 37};
  Image frame = make_random_image(shape, 3, 500, 900);
  // A full row at each extreme, so that the percentiles do not depend on single pixels.
  fill_region(frame, {15, 0, {1, 37}}, 500);
  fill_region(frame, {16, 0, {1, 37}}, 900);
  Image corrupted = frame;
  corrupted.at(0, 0) = 65535;
  corrupted.at(5, 9) = 1e30F;
  corrupted.at(7, 30) = 0;
  corrupted.at(9, 3) = INFINITY;
  std::vector<cl_uchar> valid_mask(shape.get_pixel_count(), 1);
  valid_mask[3 * shape.column_count + 20] = 0;
  const PyramidGeometry geometry({}, shape);
  Pyramid pyramid(device, geometry, 2);
  pyramid.build_levels(upload_images(device, {make_filled_image(shape, 1), frame, corrupted}), 1, 2,
                       device.make_buffer(valid_mask), {0, 0, {18, 36}});

  Image expected = download_image(device, pyramid.get_images(), geometry.levels.level[0].plane, 0);
  CHECK(std::ranges::count_if(expected.pixels, [](float pixel) { return !std::isnan(pixel); }) == 18 * 36 - 1);
  CHECK(std::isnan(expected.at(3, 20)));
  expected.at(0, 0) = expected.at(5, 9) = expected.at(7, 30) = expected.at(9, 3) = NAN;
  CHECK(describe_mismatch(download_image(device, pyramid.get_images(), geometry.levels.level[0].plane, 1), expected,
                          0) == "none");
}

TEST_CASE("A small bright feature is not a hot pixel, and the base level is finite at any intensity", "[kernels]") {
  WITH_EACH_TUNING(device);
  const Shape shape{61, 83};
  Image frame = make_random_image(shape, 4, 0.2, 0.6);
  fill_region(frame, {20, 30, {3, 3}}, GENERATE(5.0F, 3e38F));
  const PyramidGeometry geometry({}, shape);
  const Image base_level =
      download_image(device, build_pyramid(device, geometry, {frame}).get_images(), geometry.levels.level[0].plane, 0);
  CHECK(base_level.at(21, 31) > 1);
  CHECK(std::ranges::all_of(base_level.pixels, [](float pixel) { return std::isfinite(pixel); }));
}

TEST_CASE("A saturated stripe is masked and does not affect the intensity range", "[kernels]") {
  WITH_EACH_TUNING(device);
  const Shape shape{61, 83};
  Image saturated = make_random_image(shape, 4, 2000, 4000);
  Image masked = saturated;
  fill_region(saturated, {0, 30, {61, 5}}, GENERATE(65535.0F, 3e38F));
  fill_region(masked, {0, 30, {61, 5}}, NAN);
  const PyramidGeometry geometry({}, shape);
  const Pyramid pyramid = build_pyramid(device, geometry, {saturated, masked});
  const records::Plane plane = geometry.levels.level[0].plane;
  CHECK(describe_mismatch(download_image(device, pyramid.get_images(), plane, 0),
                          download_image(device, pyramid.get_images(), plane, 1), 0) == "none");
}

TEST_CASE("The band-pass image is a difference of Gaussians over valid pixels only", "[kernels][small]") {
  WITH_EACH_TUNING(device);
  const Shape shape{21, records::BAND_BLOCK_WIDTH + 19};
  const Shape half_shape{divide_round_up(shape.row_count, 2), divide_round_up(shape.column_count, 2)};
  std::vector frames{make_random_image(shape, 5), make_random_image(shape, 6)};
  frames[0].at(10, 30) = NAN;
  fill_region(frames[1], {0, 100, {21, 20}}, NAN);
  records::BandTaps taps{};
  fill_gaussian_taps(taps.narrow, 1.1);
  fill_gaussian_taps(taps.wide, 2.9);
  const records::Plane plane = make_plane(shape);
  records::Plane next_plane = make_plane(half_shape);
  next_plane.offset = 2 * plane.stride;
  const auto images =
      upload_images(device, {frames[0], frames[1], make_filled_image(half_shape, 0), make_filled_image(half_shape, 0)});
  const auto bands = device.allocate_buffer<float>(2, shape.get_pixel_count());
  const auto smooth = device.allocate_buffer<float>(2, shape.get_pixel_count());
  device.launch(filter_band_pass_kernel, {2, divide_round_up(shape.row_count, records::BAND_BLOCK_HEIGHT), 2}, images,
                plane, next_plane, taps, bands, smooth, plane);

  for (int frame = 0; frame < 2; ++frame) {
    const auto compute_narrow_blur = [&](int x, int y) {
      return compute_masked_blur(frames[frame], taps.narrow, x, y);
    };
    const Image band = download_image(device, bands, plane, frame);
    const Image expected_band = generate_image(shape, [&](int x, int y) {
      const MaskedBlurResult wide = compute_masked_blur(frames[frame], taps.wide, x, y);
      return get_expected_for_coverage(band.at(y, x), compute_narrow_blur(x, y).value - wide.value,
                                       std::min(compute_narrow_blur(x, y).coverage, wide.coverage));
    });
    CHECK(describe_mismatch(band, expected_band, 1e-5) == "none");

    const Image downsampled = download_image(device, images, next_plane, frame);
    const Image expected_downsampled = generate_image(half_shape, [&](int x, int y) {
      return get_expected_for_coverage(downsampled.at(y, x), compute_narrow_blur(2 * x, 2 * y).value,
                                       compute_narrow_blur(2 * x, 2 * y).coverage);
    });
    CHECK(describe_mismatch(downsampled, expected_downsampled, 1e-5) == "none");

    const Image filled = download_image(device, smooth, plane, frame);
    const Image expected_filled = generate_image(shape, [&](int x, int y) {
      return compute_narrow_blur(x, y).coverage > 0.4 ? compute_narrow_blur(x, y).value
                                                      : std::fmin(std::fmax(filled.at(y, x), 0), 1);
    });
    CHECK(describe_mismatch(filled, expected_filled, 1e-5) == "none");
  }
}

TEST_CASE("The energies are the mean square of the band and the variance of the noise", "[kernels]") {
  WITH_EACH_TUNING(device);
  const Shape shape{151, 203};
  const Image ramp = generate_image(shape, [](int x, int y) { return 0.01 * x + std::sin(0.05 * y); });
  const std::vector images{add_gaussian_noise(ramp, 0.1, 1), add_gaussian_noise(ramp, 0.02, 2)};
  std::vector bands{make_random_image(shape, 3, -3, 3), make_filled_image(shape, 0.5)};
  fill_region(bands[1], {0, 0, {151, 101}}, NAN);
  const auto energies = device.allocate_buffer<records::Energy>(2 * records::MAX_LEVELS, records::ENERGY_GROUP_COUNT);
  device.launch(measure_energy_kernel, {records::ENERGY_GROUP_COUNT, 1, 2}, upload_images(device, images),
                upload_images(device, bands), records::Levels{{{make_plane(shape)}}, 1},
                device.make_buffer(std::vector<records::IntensityRange>(2)), energies);
  const auto compute_mean = [&](int frame, float records::Energy::* sum, float records::Energy::* samples) {
    double total = 0;
    double count = 0;
    for (const auto& part : device.read(energies, records::ENERGY_GROUP_COUNT,
                                        frame * records::MAX_LEVELS * records::ENERGY_GROUP_COUNT)) {
      total += part.*sum;
      count += part.*samples;
    }
    return total / count;
  };
  using records::Energy;
  CHECK(compute_mean(0, &Energy::band_energy, &Energy::band_sample_count) == Approx(3).epsilon(0.05));
  CHECK(compute_mean(1, &Energy::band_energy, &Energy::band_sample_count) == Approx(0.25));
  CHECK(std::sqrt(compute_mean(0, &Energy::noise_energy, &Energy::noise_sample_count)) == Approx(0.1).epsilon(0.05));
  CHECK(std::sqrt(compute_mean(1, &Energy::noise_energy, &Energy::noise_sample_count)) == Approx(0.02).epsilon(0.05));
}

TEST_CASE("Noise-only, constant and invalid frames are blank, and a noisy sample is not", "[kernels]") {
  WITH_EACH_TUNING(device);
  const Shape shape{151, 203};
  const PyramidGeometry geometry({}, shape);
  const std::vector frames{add_gaussian_noise(make_filled_image(shape, 1), 0.05, 1), make_filled_image(shape, 7),
                           make_filled_image(shape, 0), make_filled_image(shape, NAN),
                           add_gaussian_noise(render_grain_transmission(shape), 0.05, 2)};
  const auto statistics = build_pyramid(device, geometry, frames).read_statistics(5);
  for (int frame = 0; frame < 5; ++frame) CHECK(statistics[frame].is_blank == (frame < 4));
  CHECK(statistics[0].signal_fraction[0] < 0.2);
  CHECK(statistics[4].signal_fraction[1] > 0.8);
}

}  // namespace driftd::kernel_tests
