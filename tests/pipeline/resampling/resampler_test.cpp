#include "pipeline/resampling/resampler.hpp"
#include "pipeline/resampling/mean_accumulator.hpp"
#include "tests/support/kernel_fixture.hpp"

namespace driftd::kernel_tests {
namespace {

double compute_linear_weight(double tap_distance) { return 1 - tap_distance; }

double compute_catmull_rom_weight(double tap_distance) {
  return tap_distance < 1 ? 1 - 2.5 * tap_distance * tap_distance + 1.5 * std::pow(tap_distance, 3)
                          : 2 - 4 * tap_distance + 2.5 * tap_distance * tap_distance - 0.5 * std::pow(tap_distance, 3);
}

double compute_expected_sample(const Image& image, Point point, Interpolation interpolation) {
  const int left = static_cast<int>(std::floor(point.x));
  const int top = static_cast<int>(std::floor(point.y));
  const double nearest = get_pixel_or_nan(image, left + (point.x - left >= 0.5), top + (point.y - top >= 0.5));
  if (interpolation == Interpolation::nearest || !std::isfinite(nearest)) return nearest;
  const bool is_cubic = interpolation == Interpolation::cubic;
  const int radius = is_cubic ? 2 : 1;
  const auto filter = is_cubic ? compute_catmull_rom_weight : compute_linear_weight;
  double sum = 0;
  double weight_sum = 0;
  for (int y = top + 1 - radius; y <= top + radius; ++y) {
    for (int x = left + 1 - radius; x <= left + radius; ++x) {
      const double weight = filter(std::abs(point.x - x)) * filter(std::abs(point.y - y));
      if (std::isfinite(get_pixel_or_nan(image, x, y))) {
        sum += weight * image.at(y, x);
        weight_sum += weight;
      } else if (is_cubic) {
        return compute_expected_sample(image, point, Interpolation::linear);
      }
    }
  }
  return sum / weight_sum;
}

Image compute_expected_resampling(const Image& image, const AffineTransform& transform, const ResampleOptions& options,
                                  bool minus_log = false) {
  const int margin = options.margin;
  return generate_image({image.shape.row_count + 2 * margin, image.shape.column_count + 2 * margin}, [&](int x, int y) {
    double value =
        compute_expected_sample(image, transform(Point{1.0 * x - margin, 1.0 * y - margin}), options.interpolation);
    if (minus_log) value = value > 0 ? -std::log(value) : NAN;
    return std::isnan(value) ? options.fill : value;
  });
}

// Writes the frames to output slots in reverse order, to test slot indexing.
std::vector<Image> resample_on_device(DeviceContext& device, const std::vector<Image>& frames,
                                      const std::vector<AffineTransform>& transforms, const ResampleOptions& options,
                                      bool minus_log = false) {
  const int frame_count = static_cast<int>(frames.size());
  const Shape output_shape = ProcessingOptions{.resample = options}.get_output_shape(frames.front().shape);
  std::vector<records::ResampleEntry> entries(frame_count);
  for (int frame = 0; frame < frame_count; ++frame)
    entries[frame] = {to_motion(transforms[frame]), frame, frame_count - 1 - frame};
  const auto slots = device.allocate_buffer<float>(frame_count, output_shape.get_pixel_count());
  Resampler(device, frames.front().shape, frame_count)
      .resample_batch(options, minus_log, upload_images(device, frames), entries, slots);
  std::vector<Image> images(frame_count);
  for (const auto& entry : entries)
    images[entry.frame_index] = download_image(device, slots, make_plane(output_shape), entry.slot);
  return images;
}

Image make_image_with_invalid_pixels(Shape shape, unsigned seed) {
  Image image = make_random_image(shape, seed, 1, 2);
  image.at(2, 3) = NAN;
  image.at(4, shape.column_count - 5) = INFINITY;
  fill_region(image, {5, 9, {2, 3}}, NAN);
  return image;
}

// No sample position is an integer or a half-integer, where rounding would decide which pixels are read.
const std::vector<AffineTransform> sample_transforms{AffineTransform::make_translation({2.3, -1.6}),
                                                     {{0.875, -0.25, 3.0625, 0.25, 0.875, -2.1875}},
                                                     {{1 + 1.0 / 512, 1.0 / 64, -0.7, 1.0 / 256, 1 - 1.0 / 128, 0.3}}};

}  // namespace

TEST_CASE("Resampled frames match interpolation on the host", "[kernels][small]") {
  WITH_EACH_TUNING(device);
  ResampleOptions options{GENERATE(Interpolation::nearest, Interpolation::linear, Interpolation::cubic)};
  const bool minus_log = GENERATE(false, true);
  if (minus_log) options = {options.interpolation, 3, -7};
  CAPTURE(get_enum_name(options.interpolation), minus_log);
  const Shape shape{11, 37};
  const std::vector frames{make_image_with_invalid_pixels(shape, 1), make_image_with_invalid_pixels(shape, 2),
                           make_image_with_invalid_pixels(shape, 3)};
  const auto images = resample_on_device(device, frames, sample_transforms, options, minus_log);
  for (int frame = 0; frame < 3; ++frame) {
    CHECK(describe_mismatch(images[frame],
                            compute_expected_resampling(frames[frame], sample_transforms[frame], options, minus_log),
                            2e-5) == "none");
  }
}

TEST_CASE("Long rows are resampled completely, with no loss of precision at high column indices", "[kernels]") {
  WITH_EACH_TUNING(device);
  const Image frame = make_image_with_invalid_pixels({19, 2 * records::ROW_SEGMENT_LENGTH + 53}, 4);
  for (const AffineTransform& transform : {sample_transforms[0], sample_transforms[2]}) {
    CHECK(describe_mismatch(resample_on_device(device, {frame}, {transform}, {})[0],
                            compute_expected_resampling(frame, transform, {}), 2e-5) == "none");
  }
}

TEST_CASE("The identity and integer shifts preserve pixel values exactly", "[kernels]") {
  WITH_EACH_TUNING(device);
  const Interpolation interpolation = GENERATE(Interpolation::nearest, Interpolation::linear, Interpolation::cubic);
  const Image frame = make_image_with_invalid_pixels({17, 45}, 5);
  const auto images =
      resample_on_device(device, {frame, frame}, {{}, AffineTransform::make_translation({3, -2})}, {interpolation});
  CHECK(describe_mismatch(images[0], frame, 0) == "none");
  CHECK(describe_mismatch(
            images[1], generate_image(frame.shape, [&](int x, int y) { return get_pixel_or_nan(frame, x + 3, y - 2); }),
            0) == "none");
}

TEST_CASE("Interpolation none ignores the transform", "[kernels]") {
  WITH_EACH_TUNING(device);
  const Image frame = make_image_with_invalid_pixels({17, 45}, 6);
  CHECK(describe_mismatch(resample_on_device(device, {frame}, {sample_transforms[1]}, {Interpolation::none})[0], frame,
                          0) == "none");
}

TEST_CASE("An invalid pixel neither invalidates nor biases its neighbours", "[kernels]") {
  WITH_EACH_TUNING(device);
  const Interpolation interpolation = GENERATE(Interpolation::linear, Interpolation::cubic);
  Image frame = make_filled_image({15, 41}, 5);
  Image expected = frame;
  frame.at(7, 20) = NAN;
  expected.at(7, 20) = NAN;
  CHECK(describe_mismatch(
            resample_on_device(device, {frame}, {AffineTransform::make_translation({0.4, -0.3})}, {interpolation})[0],
            expected, 1e-6) == "none");
}

TEST_CASE("The logarithm of a non-positive pixel is invalid", "[kernels]") {
  WITH_EACH_TUNING(device);
  const Image logarithms = resample_on_device(device, {{{1, 5}, {1, 0.5, 0, -1, NAN}}}, {{}}, {}, true)[0];
  CHECK(describe_mismatch(logarithms, {{1, 5}, {0, std::log(2.0F), NAN, NAN, NAN}}, 1e-6) == "none");
}

TEST_CASE("A frame shifted out of bounds yields the fill value", "[kernels][small]") {
  WITH_EACH_TUNING(device);
  const Image frame = make_random_image({5, 19}, 7);
  for (const double large_shift : {40.0, -40.0, 3e9, -3e9, 1e30, -1e30}) {
    CAPTURE(large_shift);
    CHECK(describe_mismatch(resample_on_device(device, {frame}, {AffineTransform::make_translation({large_shift, 0.5})},
                                               {.fill = 9})[0],
                            make_filled_image(frame.shape, 9), 0) == "none");
  }
}

TEST_CASE("The running mean averages each pixel over the frames in which it is valid", "[kernels][small]") {
  WITH_EACH_TUNING(device);
  const Shape shape{11, 37};
  std::vector frames{make_image_with_invalid_pixels(shape, 1), make_image_with_invalid_pixels(shape, 2),
                     make_image_with_invalid_pixels(shape, 3)};
  const std::vector<AffineTransform> transforms{
      {}, sample_transforms[0], AffineTransform::make_translation({0.2, 0.1})};
  const AffineTransform anchor = AffineTransform::make_translation({5, -8});
  // A hot pixel, a pixel with the detector's gap marker value, and a masked pixel.
  frames[1].at(4, 20) = 1e9F;
  frames[2].at(7, 8) = 77;
  std::vector<cl_uchar> mask(shape.get_pixel_count(), 1);
  mask[5 * shape.column_count + 30] = 0;
  const auto buffer = upload_images(device, frames);
  frames[1].at(4, 20) = frames[2].at(7, 8) = NAN;
  for (Image& frame : frames) frame.at(5, 30) = NAN;
  const records::IntensityRange wide_range{.low = -1e4F, .high = 1e4F, .invalid_marker = INFINITY};
  const auto intensity_ranges = device.make_buffer(
      std::vector{wide_range, wide_range, {.low = wide_range.low, .high = wide_range.high, .invalid_marker = 77}});
  const auto valid_mask = device.make_buffer(mask);
  const MeanAccumulator::Source source{buffer, intensity_ranges, valid_mask};
  MeanAccumulator mean(device, shape);
  mean.add_frame(source, 2, {});
  mean.clear();
  Image sums = make_filled_image(shape, 0);
  Image counts = sums;
  for (int frame = 0; frame < 3; ++frame) {
    mean.add_frame(source, frame, transforms[frame] * anchor);
    const Image warped = compute_expected_resampling(frames[frame], transforms[frame], {});
    for (std::size_t index = 0; index < shape.get_pixel_count(); ++index) {
      if (!std::isfinite(warped.pixels[index])) continue;
      sums.pixels[index] += warped.pixels[index];
      ++counts.pixels[index];
    }
  }
  CHECK(mean.get_frame_count() == 3);
  CHECK(mean.get_anchor() == anchor);
  CHECK(describe_mismatch(download_image(device, mean.get_image(), make_plane(shape), 0),
                          generate_image(shape, [&](int x, int y) { return sums.at(y, x) / counts.at(y, x); }),
                          2e-5) == "none");
}

}  // namespace driftd::kernel_tests
