#include <algorithm>
#include <array>
#include <complex>
#include <numbers>
#include <numeric>

#include "pipeline/estimation/sift/feature_extractor.hpp"
#include "tests/support/kernel_fixture.hpp"

namespace driftd::kernel_tests {
namespace {

constexpr double input_sigma = 1;
constexpr double two_pi = 2 * std::numbers::pi;
using Complex = std::complex<double>;

double compute_scale_sigma(double scale) {
  return records::get_base_sigma() * std::exp2(scale / double{records::SCALES_PER_OCTAVE});
}

double get_clamped_pixel(const Image& image, int x, int y) {
  return image.at(std::clamp(y, 0, image.shape.row_count - 1), std::clamp(x, 0, image.shape.column_count - 1));
}

Image apply_gaussian_blur(Image image, double sigma) {
  const int radius = static_cast<int>(5 * sigma);
  // Separable filter: each pass blurs the rows and transposes the image.
  for (int pass = 0; pass < 2 && radius > 0; ++pass) {
    image = generate_image({image.shape.column_count, image.shape.row_count}, [&](int y, int x) {
      double sum = 0;
      double weight_sum = 0;
      for (int offset = -radius; offset <= radius; ++offset) {
        const double weight = std::exp(-0.5 * offset * offset / (sigma * sigma));
        sum += weight * get_clamped_pixel(image, x + offset, y);
        weight_sum += weight;
      }
      return sum / weight_sum;
    });
  }
  return image;
}

// Extracts SIFT features from `images`, in which NaN marks invalid pixels.
struct ExtractionFixture {
  ExtractionFixture(DeviceContext& target_device, std::vector<Image> images,
                    int max_keypoint_count = records::MAX_KEYPOINTS)
      : device(target_device),
        extractor(target_device, make_plane(images[0].shape), input_sigma, static_cast<int>(images.size()),
                  max_keypoint_count) {
    const auto images_with_nan = upload_images(device, images);
    for (Image& image : images) std::ranges::replace_if(image.pixels, [](float pixel) { return std::isnan(pixel); }, 0);
    extractor.extract_features(upload_images(device, images), images_with_nan, make_plane(images[0].shape),
                               static_cast<int>(images.size()));
  }

  Image read_gaussian(int frame, int octave, int scale) {
    records::Plane plane = extractor.get_octaves().octave[octave].plane;
    plane.offset += scale * plane.width * plane.height;
    return download_image(device, extractor.get_gaussians(), plane, frame);
  }

  std::vector<records::Keypoint> read_keypoints(int frame) {
    auto result = device.read(extractor.get_keypoints(), records::MAX_KEYPOINTS, frame * records::MAX_KEYPOINTS);
    result.resize(device.read(extractor.get_keypoint_counts(), 1, frame).front());
    return result;
  }

  DeviceContext& device;
  FeatureExtractor extractor;
};

struct Extremum {
  int octave = 0;
  int scale = 0;
  Complex position;  // in pixels of the octave, as is `sigma`
  double sigma = 0;
  double contrast = 0;

  bool matches_keypoint(const records::Keypoint& keypoint) const {
    const double pixel_size = 1 << octave;
    return std::abs(Complex(keypoint.x, keypoint.y) / pixel_size - position) < 0.02 &&
           std::abs(keypoint.sigma / pixel_size - sigma) < 0.02;
  }
};

using Vector3 = std::array<double, 3>;

// Gauss-Jordan elimination without pivoting, so `matrix` must be definite.
Vector3 solve_linear_system(std::array<Vector3, 3> matrix, Vector3 rhs) {
  for (int pivot = 0; pivot < 3; ++pivot) {
    for (int row = 0; row < 3; ++row) {
      const double factor = row == pivot ? 0 : matrix[row][pivot] / matrix[pivot][pivot];
      for (int column = 0; column < 3; ++column) matrix[row][column] -= factor * matrix[pivot][column];
      rhs[row] -= factor * rhs[pivot];
    }
  }
  return {rhs[0] / matrix[0][0], rhs[1] / matrix[1][1], rhs[2] / matrix[2][2]};
}

// Refines a difference-of-Gaussians (DoG) sample by a quadratic fit, if it is the extremum of its 26 neighbours.
std::optional<Extremum> fit_extremum(const std::vector<Image>& gaussians, int octave, int scale, int x, int y) {
  // `offset` is a linear offset in the 3 x 3 x 3 neighbourhood, with strides 1 for x, 3 for y and 9 for scale.
  const auto get_dog_value = [&](int offset) -> double {
    const int index = 13 + offset;
    const auto get_gaussian_value = [&](int scale_offset) {
      return gaussians[scale + index / 9 - 1 + scale_offset].at(y + index / 3 % 3 - 1, x + index % 3 - 1);
    };
    return get_gaussian_value(1) - get_gaussian_value(0);
  };
  for (int offset = -13; offset <= 13; ++offset) {
    if (get_dog_value(0) * (get_dog_value(offset) - get_dog_value(0)) > 0) return std::nullopt;
  }
  constexpr std::array strides{1, 3, 9};
  Vector3 gradient{};
  std::array<Vector3, 3> hessian{};
  for (int i = 0; i < 3; ++i) {
    const int a = strides[i];
    gradient[i] = (get_dog_value(a) - get_dog_value(-a)) / 2;
    for (int j = 0; j < 3; ++j) {
      const int b = strides[j];
      hessian[i][j] =
          i == j ? get_dog_value(a) + get_dog_value(-a) - 2 * get_dog_value(0)
                 : (get_dog_value(a + b) - get_dog_value(a - b) - get_dog_value(b - a) + get_dog_value(-a - b)) / 4;
    }
  }
  const Vector3 newton_step = solve_linear_system(hessian, gradient);
  return Extremum{
      octave, scale, Complex(x - newton_step[0], y - newton_step[1]), compute_scale_sigma(scale - newton_step[2]),
      std::abs(get_dog_value(0) - std::inner_product(gradient.begin(), gradient.end(), newton_step.begin(), 0.0) / 2)};
}

// Returns, for each keypoint, the matching extremum from an exhaustive search on the host.
std::vector<Extremum> find_keypoint_extrema(ExtractionFixture& extraction, int frame) {
  std::vector<Extremum> all_extrema;
  for (int octave = 0; octave < extraction.extractor.get_octaves().octave_count; ++octave) {
    std::vector<Image> gaussians(records::GAUSSIANS_PER_OCTAVE);
    for (int scale = 0; scale < records::GAUSSIANS_PER_OCTAVE; ++scale)
      gaussians[scale] = extraction.read_gaussian(frame, octave, scale);
    const Shape interior_shape{gaussians[0].shape.row_count - 2, gaussians[0].shape.column_count - 2};
    for (int scale = 1; scale <= records::SCALES_PER_OCTAVE; ++scale) {
      for (int index = 0; index < interior_shape.row_count * interior_shape.column_count; ++index) {
        const auto match = fit_extremum(gaussians, octave, scale, 1 + index % interior_shape.column_count,
                                        1 + index / interior_shape.column_count);
        if (match) all_extrema.push_back(*match);
      }
    }
  }
  std::vector<Extremum> matched_extrema;
  for (const records::Keypoint& keypoint : extraction.read_keypoints(frame)) {
    const auto match = std::ranges::find_if(
        all_extrema, [&](const Extremum& extremum) { return extremum.matches_keypoint(keypoint); });
    REQUIRE(match != all_extrema.end());
    matched_extrema.push_back(*match);
  }
  return matched_extrema;
}

double sample_bilinear(const Image& image, Complex point) {
  const int x = static_cast<int>(std::floor(point.real()));
  const int y = static_cast<int>(std::floor(point.imag()));
  const auto interpolate_row = [&](int row_index) {
    return std::lerp(get_clamped_pixel(image, x, row_index), get_clamped_pixel(image, x + 1, row_index),
                     point.real() - x);
  };
  return std::lerp(interpolate_row(y), interpolate_row(y + 1), point.imag() - y);
}

// Central differences along `step` and perpendicular to it.
Complex compute_gradient(const Image& image, Complex point, Complex step) {
  const Complex perpendicular_step = step * Complex(0, 1);
  return {sample_bilinear(image, point + step) - sample_bilinear(image, point - step),
          sample_bilinear(image, point + perpendicular_step) - sample_bilinear(image, point - perpendicular_step)};
}

// Sums the gradient magnitudes around `extremum`, weighted by their distance and their deviation from `angle`.
double compute_orientation_weight(const Image& gaussian, const Extremum& extremum, double angle) {
  double sum = 0;
  for (int index = 0; index < 13 * 13; ++index) {
    const Complex offset = 0.7 * Complex(index % 13 - 6, std::floor(index / 13.0) - 6);
    const Complex gradient =
        compute_gradient(gaussian, extremum.position + extremum.sigma * offset, 0.7 * extremum.sigma);
    const double angle_error = std::remainder(std::arg(gradient) - angle, two_pi) / 0.2;
    sum += std::abs(gradient) * std::exp(-0.5 * (std::norm(offset / 1.5) + angle_error * angle_error));
  }
  return sum;
}

double compute_dot_product(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// Lowe's SIFT descriptor: 4 x 4 spatial bins, 3 sigma apart, with 8 orientation bins each.
std::vector<double> compute_expected_descriptor(const Image& gaussian, const Extremum& extremum, double angle) {
  const auto get_linear_weight = [](double bin_distance) { return std::max(1 - std::abs(bin_distance), 0.0); };
  const Complex step = std::polar(0.75 * extremum.sigma, angle);
  std::vector<double> bins(records::DESCRIPTOR_BYTES);
  for (int index = 0; index < 16 * 16; ++index) {
    const Complex offset(index % 16 - 7.5, std::floor(index / 16.0) - 7.5);
    const Complex gradient = compute_gradient(gaussian, extremum.position + offset * step, step);
    const double weighted_magnitude = std::abs(gradient) * std::exp(-0.5 * std::norm(offset / 8.0));
    for (int bin = 0; bin < records::DESCRIPTOR_BYTES; ++bin) {
      const int column = bin / 8 % 4;
      const int row = bin / 32;
      bins[bin] += weighted_magnitude * get_linear_weight(offset.real() / 4 + 1.5 - column) *
                   get_linear_weight(offset.imag() / 4 + 1.5 - row) *
                   get_linear_weight(std::remainder(std::arg(gradient) / two_pi * 8 - bin % 8, 8));
    }
  }
  const double max_bin_value = 0.2 * std::sqrt(compute_dot_product(bins, bins));
  for (double& bin : bins) bin = std::min(bin, max_bin_value);
  return bins;
}

Image make_blob_image(Shape shape, Point centre, double sigma_y, double sigma_x, double amplitude) {
  return generate_image(shape, [&](int x, int y) {
    return 0.5 +
           amplitude * std::exp(-0.5 * (std::pow((x - centre.x) / sigma_x, 2) + std::pow((y - centre.y) / sigma_y, 2)));
  });
}

}  // namespace

TEST_CASE("Each scale of each octave has the expected Gaussian blur", "[kernels]") {
  WITH_EACH_TUNING(device);
  const Shape shape = GENERATE(Shape{53, 2 * records::BLUR_BLOCK_WIDTH + 5}, Shape{3, 7});
  const std::vector images{render_grains(shape), make_random_image(shape, 1)};
  ExtractionFixture extraction(device, images);
  for (int frame = 0; frame < 2; ++frame) {
    Image base = images[frame];
    for (int octave = 0; octave < extraction.extractor.get_octaves().octave_count; ++octave) {
      const double base_sigma = octave == 0 ? input_sigma : compute_scale_sigma(0);
      for (int scale = 0; scale < records::GAUSSIANS_PER_OCTAVE; ++scale) {
        CAPTURE(frame, octave, scale);
        const double incremental_sigma =
            std::sqrt(std::max(std::pow(compute_scale_sigma(scale), 2) - base_sigma * base_sigma, 0.0));
        CHECK(describe_mismatch(extraction.read_gaussian(frame, octave, scale),
                                apply_gaussian_blur(base, incremental_sigma), 4e-3) == "none");
      }
      const Image double_sigma_image = extraction.read_gaussian(frame, octave, records::SCALES_PER_OCTAVE);
      base = generate_image({divide_round_up(base.shape.row_count, 2), divide_round_up(base.shape.column_count, 2)},
                            [&](int x, int y) { return double_sigma_image.at(2 * y, 2 * x); });
    }
  }
}

TEST_CASE("A blob is detected at its position and scale unless it is low-contrast, elongated or invalid", "[kernels]") {
  WITH_EACH_TUNING(device);
  const Shape shape{75, 131};
  const Point centre{60.3, 35.8};
  const double blob_sigma = GENERATE(2.6, 5.2);
  Image masked_image = make_filled_image(shape, 0.5);
  fill_region(masked_image, {33, 58, {7, 7}}, NAN);
  ExtractionFixture extraction(device,
                               {make_blob_image(shape, centre, blob_sigma, blob_sigma, 0.4),
                                make_blob_image(shape, centre, blob_sigma, blob_sigma, -0.4),
                                make_blob_image(shape, centre, blob_sigma, blob_sigma, 0.004),
                                make_blob_image(shape, centre, blob_sigma, 12 * blob_sigma, 0.4), masked_image});
  for (int frame = 0; frame < 5; ++frame) {
    CAPTURE(frame, blob_sigma);
    auto keypoints = extraction.read_keypoints(frame);
    std::erase_if(keypoints,
                  [&](const auto& keypoint) { return std::hypot(keypoint.x - centre.x, keypoint.y - centre.y) > 3; });
    REQUIRE(keypoints.size() == (frame < 2 ? 1U : 0U));
    if (keypoints.empty()) continue;
    CHECK(std::hypot(keypoints[0].x - centre.x, keypoints[0].y - centre.y) < 0.1);
    // A DoG level is labelled with the sigma of its narrower Gaussian.
    CHECK(keypoints[0].sigma * std::exp2(0.5 / double{records::SCALES_PER_OCTAVE}) == Approx(blob_sigma).epsilon(0.1));
  }
}

TEST_CASE("The keypoints with the highest contrast are kept when the limit is exceeded", "[kernels]") {
  WITH_EACH_TUNING(device);
  const Image image = render_grains({151, 203});
  constexpr int max_keypoint_count = 25;
  ExtractionFixture unlimited(device, {image});
  ExtractionFixture limited(device, {make_filled_image(image.shape, 0), image}, max_keypoint_count);
  std::vector<Extremum> extrema = find_keypoint_extrema(unlimited, 0);
  REQUIRE(extrema.size() > 3 * max_keypoint_count);
  std::ranges::sort(extrema, std::greater(), &Extremum::contrast);
  CHECK(limited.read_keypoints(0).empty());
  CHECK(limited.read_keypoints(1).size() == max_keypoint_count);
  for (const Extremum& kept : find_keypoint_extrema(limited, 1))
    CHECK(kept.contrast > 0.98 * extrema[max_keypoint_count - 1].contrast);
}

TEST_CASE("Keypoints of one batch do not carry over to the next", "[kernels]") {
  WITH_EACH_TUNING(device);
  const Shape shape{61, 83};
  ExtractionFixture extraction(device, {render_grains(shape)}, 5);
  REQUIRE(extraction.read_keypoints(0).size() == 5);
  const auto blank = upload_images(device, {make_filled_image(shape, 0.5)});
  extraction.extractor.extract_features(blank, blank, make_plane(shape), 1);
  CHECK(extraction.read_keypoints(0).empty());
}

TEST_CASE("Keypoints have the dominant gradient orientation and Lowe's descriptor", "[kernels][small]") {
  WITH_EACH_TUNING(device);
  const Shape shape{47, 53};
  constexpr int max_keypoint_count = 6;
  ExtractionFixture extraction(
      device, {render_grains(shape), render_grains(shape, AffineTransform::make_translation({40, 30}))},
      max_keypoint_count);
  for (int frame = 0; frame < 2; ++frame) {
    const auto keypoints = extraction.read_keypoints(frame);
    const auto extrema = find_keypoint_extrema(extraction, frame);
    REQUIRE(keypoints.size() == max_keypoint_count);
    for (int index = 0; index < max_keypoint_count; ++index) {
      CAPTURE(frame, index);
      const Extremum& extremum = extrema[index];
      const Image gaussian = extraction.read_gaussian(frame, extremum.octave, extremum.scale);
      double max_weight = 0;
      for (int step = 0; step < 72; ++step)
        max_weight = std::max(max_weight, compute_orientation_weight(gaussian, extremum, step * two_pi / 72));
      CHECK(compute_orientation_weight(gaussian, extremum, keypoints[index].angle) > 0.9 * max_weight);

      const auto bytes = device.read(extraction.extractor.get_descriptors(), records::DESCRIPTOR_BYTES,
                                     (frame * records::MAX_KEYPOINTS + index) * records::DESCRIPTOR_BYTES);
      const std::vector<double> actual(bytes.begin(), bytes.end());
      const auto expected = compute_expected_descriptor(gaussian, extremum, keypoints[index].angle);
      CHECK(keypoints[index].squared_norm == compute_dot_product(actual, actual));
      CHECK(compute_dot_product(actual, expected) /
                std::sqrt(keypoints[index].squared_norm * compute_dot_product(expected, expected)) >
            0.98);
    }
  }
}

}  // namespace driftd::kernel_tests
