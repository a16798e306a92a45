#include <algorithm>
#include <array>
#include <numbers>

#include "pipeline/core/record_conversion.hpp"
#include "pipeline/estimation/correlator.hpp"
#include "pipeline/estimation/kernels.hpp"
#include "tests/support/kernel_fixture.hpp"

namespace driftd::kernel_tests {
namespace {

constexpr int fft_size = records::FFT_SIZE;
constexpr std::size_t fft_area = std::size_t{fft_size} * fft_size;

// Returns the two FFT input planes of `band`. Only the first `row_count` rows are filled.
Buffer<cl_float2> fill_correlation_input(DeviceContext& device, const Image& band, int row_count = fft_size) {
  auto planes = device.make_buffer(std::vector<cl_float2>(2 * fft_area));
  device.launch(prepare_correlation_input_kernel, {1, row_count, 1}, upload_images(device, {band}),
                records::Levels{{{make_plane(band.shape)}}, 1}, 0,
                device.make_buffer(std::vector<records::CorrelationInput>(1)), planes);
  return planes;
}

// Returns the normalised correlation and the overlap pixel count for each shift.
template <class FftFunction>
std::vector<cl_float2> compute_correlation_surface(DeviceContext& device, const Image& frame, const Image& reference,
                                                   int row_count, FftFunction run_fft) {
  const auto frames = fill_correlation_input(device, frame, row_count);
  const auto references = fill_correlation_input(device, reference, row_count);
  const auto surfaces = device.allocate_buffer<cl_float2>(2 * fft_area);
  run_fft(Fft::Direction::forward, frames);
  run_fft(Fft::Direction::forward, references);
  device.launch(multiply_spectra_kernel, {1, row_count, 1}, frames, references, 1, surfaces);
  run_fft(Fft::Direction::inverse, surfaces);
  device.launch(normalise_correlation_kernel, {1, row_count, 1}, references, 1, surfaces);
  return device.read(surfaces, static_cast<std::size_t>(row_count) * fft_size);
}

struct OverlapStatistics {
  double correlation = 0;
  double pixel_count = 0;
};

OverlapStatistics compute_direct_correlation(const Image& frame, const Image& reference, int shift_x, int shift_y) {
  double product = 0;
  double frame_energy = 0;
  double reference_energy = 0;
  double pixel_count = 0;
  for (int y = 0; y < reference.shape.row_count; ++y) {
    for (int x = 0; x < reference.shape.column_count; ++x) {
      const double frame_value = get_pixel_or_nan(frame, x + shift_x, y + shift_y);
      const double reference_value = reference.at(y, x);
      if (std::isnan(frame_value + reference_value)) continue;
      product += frame_value * reference_value;
      frame_energy += frame_value * frame_value;
      reference_energy += reference_value * reference_value;
      ++pixel_count;
    }
  }
  return {product / std::sqrt(frame_energy * reference_energy), pixel_count};
}

// Sets to NaN the pixels that the correlation mask excludes, including the neighbours of invalid pixels.
Image apply_correlation_mask(DeviceContext& device, const Image& band) {
  const auto masks = device.read(fill_correlation_input(device, band), fft_area);
  return generate_image(band.shape,
                        [&](int x, int y) { return masks[y * fft_size + x].s[0] == 1 ? band.at(y, x) : NAN; });
}

}  // namespace

TEST_CASE("The masked FFT correlation equals a direct sum over the overlap", "[kernels]") {
  WITH_EACH_TUNING(device);
  const Shape shape{41, 59};
  Image reference = make_random_image(shape, 1, -0.1, 0.1);
  Image frame = generate_image(shape, [&](int x, int y) { return 3 * get_pixel_or_nan(reference, x + 4, y - 3); });
  fill_region(reference, {10, 20, {9, 7}}, NAN);
  fill_region(frame, {25, 0, {3, 59}}, NAN);
  const auto surface = compute_correlation_surface(
      device, frame, reference, fft_size,
      [&](auto direction, const auto& planes) { get_shared_fft(device, is_weak_gpu).run(direction, planes, 2); });
  frame = apply_correlation_mask(device, frame);
  reference = apply_correlation_mask(device, reference);
  const auto get_surface_value = [&](int x, int y) {
    return surface[(y - 8 + fft_size) % fft_size * fft_size + (x - 10 + fft_size) % fft_size];
  };
  const auto compute_expected = [&](int x, int y) {
    return compute_direct_correlation(frame, reference, x - 10, y - 8);
  };
  const Shape shift_grid{17, 21};
  CHECK(describe_mismatch(generate_image(shift_grid, [&](int x, int y) { return get_surface_value(x, y).s[0]; }),
                          generate_image(shift_grid, [&](int x, int y) { return compute_expected(x, y).correlation; }),
                          1e-4) == "none");
  CHECK(describe_mismatch(generate_image(shift_grid, [&](int x, int y) { return get_surface_value(x, y).s[1]; }),
                          generate_image(shift_grid, [&](int x, int y) { return compute_expected(x, y).pixel_count; }),
                          1e-4) == "none");
  CHECK(get_surface_value(10 - 4, 8 + 3).s[0] == Approx(1).margin(1e-4));
  CHECK(get_surface_value(10 + 55, 8).s[0] == -1);
}

// The FFT is too slow under Oclgrind, so this test mocks it: the spectrum of a single pixel is constant.
TEST_CASE("The correlation of two single pixels is the product of their signs", "[kernels][small]") {
  WITH_EACH_TUNING(device);
  const float sign = GENERATE(1.0F, -1.0F);
  const auto surface = compute_correlation_surface(
      device, {{1, 1}, {0.3F * sign}}, {{1, 1}, {0.1F}}, 2, [&](auto direction, const auto& planes) {
        if (direction == Fft::Direction::forward) return;
        std::vector<cl_float2> values(fft_area + 2 * std::size_t{fft_size});
        for (const std::size_t plane : {std::size_t{0}, fft_area}) {
          const cl_float2 constant_spectrum = device.read(planes, 1, plane).front();
          values[plane] = {{constant_spectrum.s[0] * fft_area, constant_spectrum.s[1] * fft_area}};
        }
        device.write(planes, values);
      });
  CHECK(surface[0].s[0] == Approx(sign));
  CHECK(surface[0].s[1] == Approx(1));
  CHECK(surface[1].s[0] == -1);
}

TEST_CASE("Peaks have subpixel positions, are sorted by height and are unique across rotations", "[kernels][small]") {
  WITH_EACH_TUNING(device);
  const std::array<records::Peak, 4> expected_peaks{{{.x = 20.3F, .y = 3.6F, .correlation = 0.9F, .rotation_index = 1},
                                                     {.x = -7.2F, .y = 4.1F, .correlation = 0.7F, .rotation_index = 0},
                                                     {.x = 100, .y = 2.8F, .correlation = 0.4F, .rotation_index = 1},
                                                     {.x = 21, .y = 4, .correlation = 0.8F, .rotation_index = 0}}};
  std::vector<cl_float2> surfaces(4 * fft_area, {{0, 1000}});
  for (const records::Peak& expected_peak : expected_peaks) {
    for (int index = 0; index < records::PEAK_CELL_SIZE * fft_size; ++index) {
      const int y = index / fft_size;
      const double peak_distance =
          std::hypot(std::remainder(index % fft_size - expected_peak.x, fft_size), y - expected_peak.y);
      float& correlation = surfaces[expected_peak.rotation_index * 2 * fft_area + index].s[0];
      correlation =
          std::max(correlation, static_cast<float>(expected_peak.correlation - 0.05 * peak_distance * peak_distance));
    }
  }
  const auto cells =
      device.make_buffer(std::vector<records::Peak>(2 * std::size_t{records::PEAK_CELL_COUNT}, {.score = -INFINITY}));
  const auto selected_peaks = device.allocate_buffer<records::Peak>(records::MAX_PEAKS);
  device.launch(find_peaks_kernel, {1, 1, 2}, device.make_buffer(surfaces), 2, cells);
  device.launch(select_peaks_kernel, {1}, cells, 2, selected_peaks);
  const auto peaks = device.read(selected_peaks, records::MAX_PEAKS);
  const auto to_value_row = [](const records::Peak& peak) {
    return Image{{1, 4}, {peak.x, peak.y, peak.correlation, static_cast<float>(peak.rotation_index)}};
  };
  for (int peak_index = 0; peak_index < 3; ++peak_index)
    CHECK(describe_mismatch(to_value_row(peaks[peak_index]), to_value_row(expected_peaks.at(peak_index)), 1e-4) ==
          "none");
  for (int peak_index = 3; peak_index < records::MAX_PEAKS; ++peak_index) CHECK(peaks[peak_index].score == -INFINITY);
}

TEST_CASE("Correlation finds a large shift, a small rotation, and a shift under a known rotation", "[kernels]") {
  WITH_EACH_TUNING(device);
  const Shape shape{151, 203};
  const Point centre = get_centre(shape);
  const std::array true_transforms{
      AffineTransform::make_translation({-61.4, 33.7}),
      AffineTransform::make_similarity(centre, -4 * std::numbers::pi / 180, 1, {9.2, -14.6}),
      AffineTransform::make_similarity(centre, 1, 1.1, {12, 7})};
  const PyramidGeometry geometry({}, shape);
  const Pyramid reference = build_pyramid(device, geometry, {render_grains(shape)});
  const Pyramid frames =
      build_pyramid(device, geometry,
                    {render_grains(shape, true_transforms[0]), render_grains(shape, true_transforms[1]),
                     render_grains(shape, true_transforms[2]), make_filled_image(shape, NAN)});
  Correlator correlator(device, get_shared_fft(device, is_weak_gpu), geometry);
  correlator.set_reference(reference);
  const int rotation_count = GENERATE(1, Correlator::max_rotation_count + 0);
  // With all rotations, the queries exceed one batch.
  const std::vector<Correlator::Query> queries{
      {3}, {0}, {2, AffineTransform::make_similarity({}, 1, 1.1, {})}, {3}, {rotation_count > 1 ? 1 : 0}};
  const auto results = correlator.find_correlation_peaks(frames, queries, rotation_count);
  for (std::size_t index = 0; index < queries.size(); ++index) {
    CAPTURE(rotation_count, index);
    REQUIRE(results.at(index).empty() == (queries[index].frame_index == 3));
    if (results[index].empty()) continue;
    CHECK(compute_rms_distance(results[index].front().transform, true_transforms.at(queries[index].frame_index),
                               shape) < 0.3);
    CHECK(results[index].front().correlation > 0.85);
  }
}

}  // namespace driftd::kernel_tests
