#include <algorithm>
#include <complex>
#include <numbers>
#include <random>

#include "pipeline/estimation/kernels.hpp"
#include "pipeline/estimation/layer_separator.hpp"
#include "tests/support/kernel_fixture.hpp"

namespace driftd::kernel_tests {
namespace {

using SpectrumValue = std::complex<double>;
constexpr int fft_plane_size = records::FFT_SIZE;
constexpr double radians_per_bin = 2 * std::numbers::pi / fft_plane_size;

// Returns the lowest frequency bin of each cell, ordered by ring.
std::vector<Point> compute_cell_corners(int ring_count) {
  std::vector<Point> corners;
  for (int ring = 1; ring <= ring_count; ++ring) {
    const int cell_count = ring * records::RING_GROWTH;
    for (int cell = 0; cell < cell_count; ++cell) {
      const SpectrumValue centre =
          std::polar<double>(ring * records::RING_WIDTH, std::numbers::pi * (cell + 0.5) / cell_count);
      corners.push_back({std::floor(centre.real() - 2.001), std::floor(centre.imag() - 2.001)});
    }
  }
  return corners;
}

// Returns the expected values of the cell sums for a sample and a fixed pattern with random power spectra, plus noise.
// The frame's amplitude is `gain` times the reference's.
std::vector<records::SpectrumCell> make_ideal_cells(int ring_count, Point shift, double pattern_strength, double gain) {
  std::mt19937 generator(1);
  std::uniform_real_distribution<double> power_distribution(0.3, 1);
  std::vector<records::SpectrumCell> cells;
  for (const Point corner : compute_cell_corners(ring_count)) {
    const Point wave_vector{(corner.x + 2.5) * radians_per_bin, (corner.y + 2.5) * radians_per_bin};
    const double sample_power = power_distribution(generator);
    const double pattern_power = pattern_strength * power_distribution(generator);
    const double power = sample_power + pattern_power + 0.001;
    const std::complex<float> cross_power(
        gain * (std::polar(sample_power, -wave_vector.x * shift.x - wave_vector.y * shift.y) + pattern_power));
    cells.push_back({static_cast<float>(power), static_cast<float>(gain * gain * power), cross_power.real(),
                     cross_power.imag(), static_cast<float>(wave_vector.x), static_cast<float>(wave_vector.y)});
  }
  return cells;
}

}  // namespace

TEST_CASE("An image pair is packed where both bands are valid, and tapered at the edges of the box",
          "[kernels][small]") {
  WITH_EACH_TUNING(device);
  const Shape shape{15, 23};
  const records::Box box{3, 2, 19, 11};
  Image reference = make_random_image(shape, 1);
  Image frame = make_random_image(shape, 2);
  fill_region(reference, {5, 6, {2, 3}}, NAN);
  fill_region(frame, {8, 12, {1, 5}}, NAN);
  const Shape padded_shape{box.height + 1, fft_plane_size};
  const auto plane = device.allocate_buffer<cl_float2>(padded_shape.get_pixel_count());
  device.launch(pack_image_pair_kernel, {1, padded_shape.row_count, 1}, upload_images(device, {reference}),
                upload_images(device, {reference, frame}), make_plane(shape), box,
                device.make_buffer(std::vector<records::LayerQuery>{{0}, {1}}), 1, plane);
  const auto pairs = device.read(plane, padded_shape.get_pixel_count());
  const auto compute_taper = [](int index, int length) {
    const double ramp =
        std::clamp(1.0 * std::min(index, length - 1 - index) / records::get_taper_length(length), 0.0, 1.0);
    return ramp * ramp * (3 - 2 * ramp);
  };
  for (const int component : {0, 1}) {
    const Image expected = generate_image(padded_shape, [&](int x, int y) {
      const std::array pixel_pair{get_pixel_or_nan(reference, box.x + x, box.y + y),
                                  get_pixel_or_nan(frame, box.x + x, box.y + y)};
      return std::isnan(pixel_pair[0] + pixel_pair[1])
                 ? 0
                 : pixel_pair.at(component) * compute_taper(x, box.width) * compute_taper(y, box.height);
    });
    CHECK(describe_mismatch(
              generate_image(padded_shape, [&](int x, int y) { return pairs[y * fft_plane_size + x].s[component]; }),
              expected, 1e-5) == "none");
  }
}

TEST_CASE("Cells hold the power and cross-power sums of two images packed in one FFT", "[kernels][small]") {
  WITH_EACH_TUNING(device);
  constexpr int ring_count = 3;
  // The spectra of two small images, by direct DFT.
  const std::array images{make_random_image({3, 5}, 1, -1, 1), make_random_image({3, 5}, 2, -1, 1)};
  const auto compute_dft = [&](int image, double x, double y) {
    SpectrumValue sum;
    for (int index = 0; index < 15; ++index) {
      const int row = index / 5;
      sum += 1.0 * images.at(image).pixels[index] * std::polar(1.0, -radians_per_bin * (x * (index % 5) + y * row));
    }
    return sum;
  };
  std::vector<cl_float2> plane(std::size_t{fft_plane_size} * fft_plane_size);
  for (int y = -30; y <= 30; ++y) {
    for (int x = -30; x <= 30; ++x) {
      const std::complex<float> pixel_pair(compute_dft(0, x, y) + SpectrumValue(0, 1) * compute_dft(1, x, y));
      plane[(y + fft_plane_size) % fft_plane_size * fft_plane_size + (x + fft_plane_size) % fft_plane_size] = {
          {pixel_pair.real(), pixel_pair.imag()}};
    }
  }
  const auto buffer = device.allocate_buffer<records::SpectrumCell>(2, records::SPECTRUM_CELL_COUNT);
  device.launch(sum_spectrum_cells_kernel, {ring_count, 1}, device.make_buffer(plane), 1, buffer);
  const std::vector<Point> corners = compute_cell_corners(ring_count);
  const auto cells = device.read(buffer, corners.size(), records::SPECTRUM_CELL_COUNT);
  for (std::size_t index = 0; index < corners.size(); ++index) {
    std::array<SpectrumValue, 4> sums{};
    double weight_sum = 0;
    for (int dy = 0; dy < records::RING_WIDTH; ++dy) {
      for (int dx = 0; dx < records::RING_WIDTH; ++dx) {
        const SpectrumValue bin(corners[index].x + dx, corners[index].y + dy);
        const SpectrumValue reference_bin = 2.0 * compute_dft(0, bin.real(), bin.imag());
        const SpectrumValue frame_bin = 2.0 * compute_dft(1, bin.real(), bin.imag());
        const double weight = std::abs(frame_bin - reference_bin) * std::abs(frame_bin + reference_bin);
        sums = {sums[0] + std::norm(reference_bin), sums[1] + std::norm(frame_bin),
                sums[2] + frame_bin * std::conj(reference_bin), sums[3] + weight * bin};
        weight_sum += weight;
      }
    }
    const records::SpectrumCell cell = cells[index];
    CAPTURE(index);
    CHECK(cell.reference_power == Approx(sums[0].real()).epsilon(1e-4));
    CHECK(cell.frame_power == Approx(sums[1].real()).epsilon(1e-4));
    CHECK(std::abs(SpectrumValue(cell.cross_real, cell.cross_imaginary) - sums[2]) <
          1e-4 * std::sqrt(cell.reference_power * cell.frame_power));
    CHECK(std::abs(SpectrumValue(cell.wavenumber_x, cell.wavenumber_y) - sums[3] / weight_sum * radians_per_bin) <
          1e-5);
  }
}

TEST_CASE("Two layers are distinguished from one, independently of the gain", "[kernels][small]") {
  WITH_EACH_TUNING(device);
  constexpr int ring_count = 2;
  const Point shift{7.3, -4.6};
  const double pattern_strength = GENERATE(0.0, 2.0);
  const float shift_fraction = pattern_strength > 0 ? 0.35F : 1;
  const records::LayerQuery query{0, shift_fraction * static_cast<float>(shift.x),
                                  shift_fraction * static_cast<float>(shift.y)};
  const auto result = device.allocate_buffer<records::LayerFit>(1);
  device.launch(fit_layers_kernel, {1}, device.make_buffer(make_ideal_cells(ring_count, shift, pattern_strength, 1.3)),
                ring_count, 3000.0F, device.make_buffer(std::vector{query}), result);
  const records::LayerFit layers = device.read(result, 1).front();
  CAPTURE(pattern_strength);
  CHECK(std::hypot(layers.x - shift.x, layers.y - shift.y) < 0.03);
  CHECK(layers.chi_squared < 1);
  CHECK((layers.query_chi_squared > 1000) == (pattern_strength > 0));
  CHECK(layers.mirrored_chi_squared > 1000);
  CHECK(layers.confidence_radius < 0.6);
  CHECK(layers.query_distance ==
        Approx((1 - shift_fraction) * std::hypot(shift.x, shift.y)).margin(layers.confidence_radius));
  CHECK((layers.one_layer_chi_squared > 100) == (pattern_strength > 0));
}

TEST_CASE("Layer separation recovers each shift under a fixed pattern of twice the sample's contrast", "[kernels]") {
  WITH_EACH_TUNING(device);
  const Shape shape{231, 297};
  const Image pattern = render_grains(shape, AffineTransform::make_translation({150, 130}));
  const auto render_frame = [&](const AffineTransform& drift, unsigned seed) {
    const Image sample = render_grains(shape, drift);
    const Image noise = make_random_image(shape, seed, -0.004, 0.004);
    return generate_image(shape, [&](int x, int y) {
      return std::exp(-0.2 * sample.at(y, x) - 0.4 * pattern.at(y, x)) + noise.at(y, x);
    });
  };
  const std::array true_transforms{AffineTransform::make_translation({1.3, -0.8}),
                                   AffineTransform::make_translation({-4.4, 2.9}), AffineTransform{}};
  const PyramidGeometry geometry({}, shape);
  const Pyramid reference = build_pyramid(device, geometry, {render_frame({}, 0)});
  const Pyramid frames = build_pyramid(
      device, geometry,
      {render_frame(true_transforms[0], 1), render_frame(true_transforms[1], 2), render_frame(true_transforms[2], 3)});
  // More candidates than fit in one FFT batch.
  std::vector<Candidate> zero_shift_candidates(LayerSeparator::max_plane_count + 3);
  std::vector<const Candidate*> fits;
  for (Candidate& fit : zero_shift_candidates) {
    fit.initial_guess.frame_index = static_cast<int>(fits.size() % true_transforms.size());
    fits.push_back(&fit);
  }
  LayerSeparator separator(device, get_shared_fft(device, is_weak_gpu), geometry, static_cast<int>(fits.size()));
  separator.set_region(geometry.region);
  const std::vector<LayerSeparation> results = separator.separate_layers(reference, frames, fits);
  for (std::size_t index = 0; index < fits.size(); ++index) {
    CAPTURE(index);
    const AffineTransform& truth = true_transforms.at(index % true_transforms.size());
    REQUIRE(results.at(index).is_conclusive == (truth != AffineTransform{}));
    if (!results[index].is_conclusive) continue;
    CHECK(compute_rms_distance(results[index].shift, truth, shape) < results[index].uncertainty);
    CHECK(results[index].uncertainty < 0.2);
  }
}

}  // namespace driftd::kernel_tests
