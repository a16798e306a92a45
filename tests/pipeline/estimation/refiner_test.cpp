#include <array>

#include "pipeline/core/record_conversion.hpp"
#include "pipeline/estimation/kernels.hpp"
#include "pipeline/estimation/refiner.hpp"
#include "tests/support/kernel_fixture.hpp"
#include "tests/support/pipeline_options.hpp"

namespace driftd::kernel_tests {
namespace {

double compute_b_spline_weight(double tap_distance) {
  return tap_distance < 1 ? 2.0 / 3 - tap_distance * tap_distance * (1 - tap_distance / 2)
                          : std::pow(2 - tap_distance, 3) / 6;
}

double sample_b_spline(const Image& image, Point point) {
  const int left = static_cast<int>(std::floor(point.x));
  const int top = static_cast<int>(std::floor(point.y));
  double sum = 0;
  for (int y = top - 1; y <= top + 2; ++y) {
    for (int x = left - 1; x <= left + 2; ++x) {
      sum += compute_b_spline_weight(std::abs(point.x - x)) * compute_b_spline_weight(std::abs(point.y - y)) *
             get_pixel_or_nan(image, x, y);
    }
  }
  return sum;
}

// `reference` is already smoothed with the cubic B-spline.
records::Tile compute_expected_tile(const Image& reference, const Image& frame, const AffineTransform& transform,
                                    int left, int top, int tile_size) {
  const auto sample_frame = [&](int x, int y) { return sample_b_spline(frame, transform(Point{1.0 * x, 1.0 * y})); };
  Image terms = make_filled_image({1, 13}, 0);
  for (int y = top; y < top + tile_size; ++y) {
    for (int x = left; x < left + tile_size; ++x) {
      const double a = get_pixel_or_nan(reference, x, y);
      const double ax = (get_pixel_or_nan(reference, x + 1, y) - get_pixel_or_nan(reference, x - 1, y)) / 2;
      const double ay = (get_pixel_or_nan(reference, x, y + 1) - get_pixel_or_nan(reference, x, y - 1)) / 2;
      const double b = sample_frame(x, y);
      const double bx = (sample_frame(x + 1, y) - sample_frame(x - 1, y)) / 2;
      const double by = (sample_frame(x, y + 1) - sample_frame(x, y - 1)) / 2;
      if (std::isnan(a + ax + ay + b + bx + by)) continue;
      const double squared_gradient = ax * ax + ay * ay;
      const std::array pixel_terms{1.0,
                                   a * a,
                                   b * b,
                                   a * b,
                                   squared_gradient,
                                   bx * bx + by * by,
                                   ax * bx,
                                   (ax * by + ay * bx) / 2,
                                   ay * by,
                                   (a * bx - b * ax) / 2,
                                   (a * by - b * ay) / 2,
                                   squared_gradient * x,
                                   squared_gradient * y};
      for (std::size_t term = 0; term < pixel_terms.size(); ++term)
        terms.pixels[term] += static_cast<float>(pixel_terms[term]);
    }
  }
  const std::vector<float>& sums = terms.pixels;
  const float gradient_energy = std::sqrt(sums[4] * sums[5]);
  return {sums[0],
          sums[1],
          sums[2],
          sums[3],
          gradient_energy,
          sums[6] / gradient_energy,
          sums[7] / gradient_energy,
          sums[8] / gradient_energy,
          sums[9] / gradient_energy,
          sums[10] / gradient_energy,
          sums[11] / sums[4],
          sums[12] / sums[4]};
}

void check_tile(const records::Tile& actual, const records::Tile& expected, int tile_size) {
  if (actual.pixel_count == 0) {
    CHECK(expected.pixel_count < tile_size * tile_size / 2.0);
    return;
  }
  const auto to_value_row = [](const records::Tile& tile) {
    return Image{{1, 10},
                 {tile.pixel_count, tile.reference_energy, tile.frame_energy, tile.cross_energy, tile.gradient_energy,
                  tile.hessian_xx, tile.hessian_xy, tile.hessian_yy, tile.centroid_x, tile.centroid_y}};
  };
  CHECK(describe_mismatch(to_value_row(actual), to_value_row(expected), 2e-4) == "none");
  // The kernel scales the cost gradient by a factor near 1 that converts it to pixels.
  CHECK(actual.cost_gradient_x == Approx(expected.cost_gradient_x).epsilon(0.2).margin(1e-4));
  CHECK(actual.cost_gradient_y == Approx(expected.cost_gradient_y).epsilon(0.2).margin(1e-4));
}

Image render_transmission(Shape shape, const AffineTransform& drift, unsigned seed) {
  const Image absorbance = render_grains(shape, drift);
  const Image noise = make_random_image(shape, seed, -0.01, 0.01);
  return generate_image(shape, [&](int x, int y) { return std::exp(-absorbance.at(y, x)) + noise.at(y, x); });
}

// Refines each frame against the untransformed sample, starting from its entry in `guesses`.
std::vector<Candidate> refine_on_device(DeviceContext& device, const std::vector<Image>& frames,
                                        const std::vector<AffineTransform>& guesses, Shape binning = {1, 1}) {
  const Shape shape = frames.front().shape;
  const PyramidGeometry geometry({.correction = {.binning = binning}},
                                 {shape.row_count * binning.row_count, shape.column_count * binning.column_count});
  std::vector<InitialGuess> initial_guesses(guesses.size());
  for (int frame = 0; frame < std::ssize(initial_guesses); ++frame) initial_guesses[frame] = {frame, guesses[frame]};
  Refiner refiner(device, geometry, 1);
  refiner.set_reference(build_pyramid(device, geometry, {render_transmission(geometry.frame_shape, {}, 100)}));
  return refiner.refine_guesses(build_pyramid(device, geometry, frames), initial_guesses);
}

// PoCL takes minutes to compile the refinement kernel for work-groups of several work-items, so only Oclgrind and GPUs
// test that tuning.
bool is_build_too_slow(const DeviceContext& device, bool is_weak_gpu) { return is_weak_gpu && !device.is_gpu(); }

}  // namespace

TEST_CASE("Tiles hold the sums over the smoothed reference and the warped frame", "[kernels][small]") {
  WITH_EACH_TUNING(device);
  const int tile_size = GENERATE(8, 16, records::MAX_TILE_SIZE + 0);
  const int tiles_per_row = tile_size < records::MAX_TILE_SIZE ? 3 : 2;
  const Shape shape{(tiles_per_row - 1) * tile_size + 5, tiles_per_row * tile_size - 1};
  const records::Plane plane = make_plane(shape);
  Image reference = make_random_image(shape, 1, -1, 1);
  std::vector frames{reference, make_random_image(shape, 2, -1, 1)};
  reference.at(9, 3) = NAN;
  frames[1].at(1, 12) = NAN;
  const auto smoothed_buffer = device.allocate_buffer<float>(shape.get_pixel_count());
  device.launch(smooth_reference_kernel, get_row_groups(shape, 1), upload_images(device, {frames[1], reference}), plane,
                1, smoothed_buffer);
  const Image smoothed_reference =
      generate_image(shape, [&](int x, int y) { return sample_b_spline(reference, {1.0 * x, 1.0 * y}); });
  CHECK(describe_mismatch(download_image(device, smoothed_buffer, plane, 0), smoothed_reference, 1e-6) == "none");

  const std::array transforms{AffineTransform{{1, -1.0 / 256, 0.3, 1.0 / 128, 1, 0.7}},
                              AffineTransform::make_translation({0.4, 0.2})};
  const std::vector<records::Fit> fits{{.frame_index = 1, .motion = to_motion(transforms[0])},
                                       {.frame_index = 0, .motion = to_motion(transforms[1])}};
  const int tile_count = tiles_per_row * tiles_per_row;
  const records::FitLayout layout{
      .levels = {{{plane, tile_size}}, 1}, .tiles_per_fit = tile_count, .comparison_tile_count = tile_count};
  const auto tiles = device.allocate_buffer<records::Tile>(2, tile_count);
  const auto correlations = device.allocate_buffer<float>(2, tile_count);
  // Fewer work-groups than tiles, so that one work-group processes two tiles.
  device.launch(compare_tiles_kernel, {tile_count - 1, 2}, smoothed_buffer, upload_images(device, frames), layout,
                device.make_buffer(fits), tiles, correlations);
  for (int index = 0; index < 2 * tile_count; ++index) {
    CAPTURE(tile_size, index);
    const int fit_index = index / tile_count;
    const records::Tile tile = device.read(tiles, 1, index).front();
    check_tile(tile,
               compute_expected_tile(smoothed_reference, frames[fits[fit_index].frame_index], transforms.at(fit_index),
                                     index % tiles_per_row * tile_size, index % tile_count / tiles_per_row * tile_size,
                                     tile_size),
               tile_size);
    const float correlation = device.read(correlations, 1, index).front();
    if (std::isnan(correlation)) {
      CHECK(tile.pixel_count < tile_size * tile_size);
    } else {
      CHECK(correlation ==
            Approx(tile.cross_energy / std::sqrt(tile.reference_energy * tile.frame_energy)).margin(1e-5));
    }
  }
}

TEST_CASE("Refinement converges to the true transform with the simplest sufficient model", "[kernels]") {
  WITH_EACH_TUNING(device);
  if (is_build_too_slow(device, is_weak_gpu)) return;
  const Shape shape{213, 275};
  const Shape binning = GENERATE(Shape{1, 1}, Shape{1, 2}, Shape{3, 1});
  const Point centre = get_centre({shape.row_count * binning.row_count, shape.column_count * binning.column_count});
  const auto make_binned_similarity = [&](double angle, double scale, Point shift) {
    return AffineTransform::make_translation(shift) *
           to_binned_transform(AffineTransform::make_similarity(centre, angle, scale, {}), binning);
  };
  const std::array true_transforms{
      AffineTransform::make_translation({5.3, -3.6}), make_binned_similarity(0.01, 1, {-4.2, 6.1}),
      make_binned_similarity(-0.005, 1.01, {7.5, 2.5}), AffineTransform{{1.008, 0.004, 3.2, 0.006, 0.994, -5.4}}};
  // More initial guesses than fit in one batch of the refiner.
  std::vector<Image> frames;
  std::vector<AffineTransform> guesses;
  for (int frame = 0; frame < 2 * records::MODEL_COUNT; ++frame) {
    const AffineTransform& truth = true_transforms.at(frame % records::MODEL_COUNT);
    const Point shift = truth.get_shift_at(centre);
    frames.push_back(render_transmission(shape, truth, frame));
    guesses.push_back(frame < records::MODEL_COUNT ? AffineTransform::make_translation({shift.x + 1.5, shift.y - 1})
                                                   : truth);
  }
  const auto candidates = refine_on_device(device, frames, guesses, binning);
  for (int frame = 0; frame < 2 * records::MODEL_COUNT; ++frame) {
    CAPTURE(frame, binning.row_count, binning.column_count);
    const Candidate& candidate = candidates.at(frame);
    REQUIRE(candidate.has_solution());
    CHECK(candidate.fit.model == frame % records::MODEL_COUNT);
    CHECK(compute_rms_distance(candidate.transform, true_transforms.at(frame % records::MODEL_COUNT), shape) < 0.03);
    CHECK(candidate.fit.correlation[0] > 0.98);
    CHECK(candidate.fit.residual_uniformity[0] > 0.8);
    CHECK(candidate.fit.solution[candidate.fit.model].uncertainty < 0.05);
  }
}

TEST_CASE("Refinement follows the larger of two regions with different shifts", "[kernels]") {
  WITH_EACH_TUNING(device);
  if (is_build_too_slow(device, is_weak_gpu)) return;
  const Shape shape{213, 275};
  const AffineTransform truth = AffineTransform::make_translation({5.3, -3.6});
  const Image majority_image = render_transmission(shape, truth, 1);
  const Image minority_image = render_transmission(shape, AffineTransform::make_translation({6.8, -3.6}), 2);
  const Image frame = generate_image(
      shape, [&](int x, int y) { return (x < 100 && y < 100 ? minority_image : majority_image).at(y, x); });
  CHECK(compute_rms_distance(
            refine_on_device(device, {frame}, {AffineTransform::make_translation({6, -3})}).front().transform, truth,
            shape) < 0.05);
}

TEST_CASE("Refinement has no solution for a constant or invalid frame, or an out-of-bounds initial guess",
          "[kernels]") {
  WITH_EACH_TUNING(device);
  if (is_build_too_slow(device, is_weak_gpu)) return;
  const Shape shape{75, 131};
  const std::vector frames{make_filled_image(shape, 1), make_filled_image(shape, NAN),
                           render_transmission(shape, {}, 1)};
  for (const Candidate& candidate :
       refine_on_device(device, frames, {{}, {}, AffineTransform::make_translation({500, -500})})) {
    CHECK(!candidate.has_solution());
    CHECK(compute_rms_distance(candidate.transform, candidate.initial_guess.transform, shape) < 1e-3);
  }
}

TEST_CASE("Refinement converges on a small frame", "[kernels][small]") {
  WITH_EACH_TUNING(device);
  if (is_build_too_slow(device, is_weak_gpu)) return;
  const Shape shape{37, 45};
  const AffineTransform truth = AffineTransform::make_translation({1.3, -2.4});
  const Candidate candidate =
      refine_on_device(device, {render_transmission(shape, truth, 1)}, {AffineTransform::make_translation({1, -2})})
          .front();
  CHECK(candidate.has_solution());
  CHECK(compute_rms_distance(candidate.transform, truth, shape) < 0.1);
}

}  // namespace driftd::kernel_tests
