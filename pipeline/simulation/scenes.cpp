#include "pipeline/simulation/scenes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <random>

namespace driftd {
namespace {

void add_gaussian_spot(Image& image, Point centre, double sigma, double amplitude) {
  const int radius = static_cast<int>(4 * sigma) + 1;
  const int top = std::max(static_cast<int>(centre.y) - radius, 0);
  const int left = std::max(static_cast<int>(centre.x) - radius, 0);
  for (int y = top; y < std::min(static_cast<int>(centre.y) + radius, image.shape.row_count); ++y) {
    for (int x = left; x < std::min(static_cast<int>(centre.x) + radius, image.shape.column_count); ++x) {
      image.at(y, x) +=
          static_cast<float>(amplitude * std::exp(-0.5 * std::pow(std::hypot(x - centre.x, y - centre.y) / sigma, 2)));
    }
  }
}

}  // namespace

Specimen make_spot_specimen(Shape frame_shape, int spot_count, double sigma, std::uint64_t seed) {
  Specimen specimen{make_filled_image({2 * frame_shape.row_count, 2 * frame_shape.column_count}, 0)};
  std::mt19937_64 generator(seed);
  std::uniform_real_distribution<double> uniform(0.15, 0.85);
  for (int spot = 0; spot < spot_count; ++spot) {
    const std::array random_values{uniform(generator), uniform(generator), uniform(generator)};
    add_gaussian_spot(specimen.absorbance,
                      {random_values[0] * frame_shape.column_count, random_values[1] * frame_shape.row_count}, sigma,
                      random_values[2]);
  }
  return specimen;
}

Specimen make_lattice_specimen(Shape frame_shape, double period, int vacancy_interval) {
  // The specimen is periodic, so it holds an integer number of periods: 10 * `period` must be an integer.
  const int sites_per_side =
      10 * static_cast<int>(std::ceil(0.2 * std::max(frame_shape.row_count, frame_shape.column_count) / period));
  const int side_length = static_cast<int>(std::lround(sites_per_side * period));
  Specimen specimen{make_filled_image({side_length, side_length}, 0)};
  std::mt19937 generator(1);
  for (int row = 0; row < sites_per_side; ++row) {
    for (int column = 0; column < sites_per_side; ++column) {
      if (vacancy_interval > 0 && generator() % vacancy_interval == 0) continue;
      add_gaussian_spot(specimen.absorbance, {(column + 0.5) * period, (row + 0.5) * period}, period / 9, 0.8);
    }
  }
  return specimen;
}

Image make_fixed_pattern(Shape frame_shape, float rms_absorbance) {
  constexpr double sigma = 1.5;
  Image image = make_filled_image(frame_shape, 0);
  std::mt19937_64 generator(99);
  std::normal_distribution<double> amplitude(0, rms_absorbance / sigma / std::sqrt(std::numbers::pi));
  for (int y = 0; y < frame_shape.row_count; ++y) {
    for (int x = 0; x < frame_shape.column_count; ++x)
      add_gaussian_spot(image, {1.0 * x, 1.0 * y}, sigma, amplitude(generator));
  }
  return image;
}

Image make_disc_image(Shape frame_shape, Point centre, double radius, float absorbance) {
  Image image = make_filled_image(frame_shape, 0);
  for (int y = 0; y < frame_shape.row_count; ++y) {
    for (int x = 0; x < frame_shape.column_count; ++x) {
      image.at(y, x) =
          absorbance * static_cast<float>(0.5 - 0.5 * std::tanh(std::hypot(x - centre.x, y - centre.y) - radius));
    }
  }
  return image;
}

Image render_view_with_moving_part(const Specimen& specimen, const AffineTransform& drift, const Image& part_mask,
                                   Point part_shift) {
  const Image main_view = specimen.render_view(part_mask.shape, drift);
  const Image part_view = specimen.render_view(part_mask.shape, drift * AffineTransform::make_translation(part_shift));
  return combine_images(
      main_view, combine_images(combine_images(part_view, main_view, std::minus()), part_mask, std::multiplies()),
      std::plus());
}

Image scale_image(Image image, float factor) {
  for (float& pixel : image.pixels) pixel *= factor;
  return image;
}

Image combine_images(Image first, const Image& second, const std::function<float(float, float)>& combine) {
  std::ranges::transform(first.pixels, second.pixels, first.pixels.begin(), combine);
  return first;
}

}  // namespace driftd
