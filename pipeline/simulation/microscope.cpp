#include "pipeline/simulation/microscope.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

namespace driftd {
namespace {

int wrap_index(int index, int size) {
  if (index >= 0 && index < size) return index;
  return (index % size + size) % size;
}

inline std::array<float, 4> compute_spline_weights(float t) {
  const float u = 1 - t;
  return {u * u * u / 6, 2.0F / 3 - t * t * (1 - t / 2), 2.0F / 3 - u * u * (1 - u / 2), t * t * t / 6};
}

// The finaliser of SplitMix64.
std::uint64_t mix_bits(std::uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// Approximates a standard normal by the sum of four uniform variates (Irwin-Hall). Several times faster than
// std::normal_distribution.
class FastNormalGenerator {
 public:
  FastNormalGenerator(std::uint64_t seed, std::uint64_t exposure_index)
      : state_(mix_bits(mix_bits(seed) + exposure_index)) {}

  float operator()() {
    const std::uint64_t word = mix_bits(state_ += 0x9e3779b97f4a7c15);
    const auto sum = (word & 0xffff) + (word >> 16 & 0xffff) + (word >> 32 & 0xffff) + (word >> 48);
    return (static_cast<float>(sum) / 65535 - 2) * 1.7320508F;
  }

 private:
  std::uint64_t state_;
};

void draw_grain(Image& image, Point centre, double radius, double aspect, double angle, float absorbance) {
  const AffineTransform to_grain =
      AffineTransform::make_similarity({}, angle, 1, {}) * AffineTransform::make_translation({-centre.x, -centre.y});
  const int half_extent = static_cast<int>(radius) + 3;
  for (int y = static_cast<int>(centre.y) - half_extent; y <= static_cast<int>(centre.y) + half_extent; ++y) {
    for (int x = static_cast<int>(centre.x) - half_extent; x <= static_cast<int>(centre.x) + half_extent; ++x) {
      const Point local = to_grain(Point{static_cast<double>(x), static_cast<double>(y)});
      const double edge_distance = radius - std::sqrt(local.x * local.x + local.y * local.y * aspect * aspect);
      const auto coverage = static_cast<float>(std::clamp(0.5 + edge_distance / 4, 0.0, 1.0));
      float& pixel = image.at(wrap_index(y, image.shape.row_count), wrap_index(x, image.shape.column_count));
      pixel += coverage * coverage * (3 - 2 * coverage) * (absorbance - pixel);
    }
  }
}

}  // namespace

Specimen Specimen::make_grains(Shape field_shape, std::uint64_t seed, double density) {
  Specimen specimen{make_filled_image({field_shape.row_count * 3 / 2 + 64, field_shape.column_count * 3 / 2 + 64}, 0)};
  const Shape shape = specimen.absorbance.shape;
  std::mt19937_64 generator(seed);
  std::uniform_real_distribution<double> uniform;
  // Each radius covers the same fraction of the area, which makes the texture scale-invariant (dead-leaves model).
  for (const double radius : {48.0, 24.0, 12.0, 6.0, 3.0}) {
    const auto grain_count =
        std::lround(density * static_cast<double>(shape.get_pixel_count()) / (radius * radius * 12));
    for (long grain = 0; grain < grain_count; ++grain) {
      const std::array samples{uniform(generator), uniform(generator), uniform(generator),
                               uniform(generator), uniform(generator), uniform(generator)};
      draw_grain(specimen.absorbance, {samples[0] * shape.column_count, samples[1] * shape.row_count},
                 radius * (0.7 + 0.7 * samples[2]), 1 + samples[3], 3.1416 * samples[4],
                 static_cast<float>(samples[5]));
    }
  }
  return specimen;
}

float Specimen::sample_at(Point point) const {
  const double left = std::floor(point.x);
  const double top = std::floor(point.y);
  const auto x_weights = compute_spline_weights(static_cast<float>(point.x - left));
  const auto y_weights = compute_spline_weights(static_cast<float>(point.y - top));
  float sum = 0;
  for (int j = 0; j < 4; ++j) {
    const int row = wrap_index(static_cast<int>(top) - 1 + j, absorbance.shape.row_count);
    for (int i = 0; i < 4; ++i) {
      const int column = wrap_index(static_cast<int>(left) - 1 + i, absorbance.shape.column_count);
      sum += y_weights[j] * x_weights[i] * absorbance.at(row, column);
    }
  }
  return sum;
}

Image Specimen::render_view(Shape field_shape, const AffineTransform& drift) const {
  const AffineTransform inverse_drift = drift.inverse();
  Image image = make_filled_image(field_shape, 0);
  for (int y = 0; y < field_shape.row_count; ++y) {
    const Point row_origin = inverse_drift(Point{0, static_cast<double>(y)});
    for (int x = 0; x < field_shape.column_count; ++x)
      image.at(y, x) =
          sample_at({row_origin.x + x * inverse_drift.matrix[0], row_origin.y + x * inverse_drift.matrix[3]});
  }
  return image;
}

Microscope::Microscope(Shape shape, std::uint64_t seed, double dose)
    : seed_(seed), dark_(make_filled_image(shape, 0)), flat_(make_filled_image(shape, 0)) {
  FastNormalGenerator noise(seed, ~std::uint64_t{0});
  const Point centre = get_centre(shape);
  for (int y = 0; y < shape.row_count; ++y) {
    for (int x = 0; x < shape.column_count; ++x) {
      const double squared_radius =
          std::pow((x - centre.x) / shape.column_count, 2) + std::pow((y - centre.y) / shape.row_count, 2);
      dark_.at(y, x) = 100 + 3 * noise();
      flat_.at(y, x) = dark_.at(y, x) + static_cast<float>(dose * (1 - 1.2 * squared_radius) * (1 + 0.02 * noise()));
    }
  }
}

RawFrame Microscope::acquire_frame(const Image& absorbance, std::uint64_t exposure_index) const {
  constexpr float read_variance = 2;
  FastNormalGenerator noise(seed_, exposure_index);
  std::vector<std::uint16_t> counts(dark_.pixels.size());
  for (std::size_t index = 0; index < counts.size(); ++index) {
    const float photons = (flat_.pixels[index] - dark_.pixels[index]) * std::exp(-absorbance.pixels[index]);
    const float value = dark_.pixels[index] + photons + std::sqrt(photons + read_variance) * noise();
    counts[index] = static_cast<std::uint16_t>(std::clamp(value + 0.5F, 0.0F, 65534.0F));
  }
  return make_raw_frame(PixelType::uint16, dark_.shape, std::move(counts));
}

RawFrame Microscope::acquire_dark_frame(std::uint64_t exposure_index) const {
  return acquire_frame(make_filled_image(dark_.shape, INFINITY), exposure_index);
}

RawFrame Microscope::acquire_flat_frame(std::uint64_t exposure_index) const {
  return acquire_frame(make_filled_image(dark_.shape, 0), exposure_index);
}

std::vector<AffineTransform> make_random_drift(int frame_count, double step_sigma, std::uint64_t seed) {
  FastNormalGenerator noise(seed, 0);
  std::vector<AffineTransform> drift;
  for (Point shift; static_cast<int>(drift.size()) < frame_count;) {
    drift.push_back(AffineTransform::make_translation(shift));
    shift.x += step_sigma * noise();
    shift.y += step_sigma * noise();
  }
  return drift;
}

}  // namespace driftd
