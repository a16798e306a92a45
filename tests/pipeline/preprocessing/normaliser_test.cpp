#include <algorithm>
#include <cstring>
#include <limits>

#include "pipeline/preprocessing/normaliser.hpp"
#include "tests/support/kernel_fixture.hpp"

namespace driftd::kernel_tests {
namespace {

SharedImage make_shared_image(Image image) { return std::make_shared<const Image>(std::move(image)); }

// Three frames, which are uploaded to their slots in reverse order.
struct RawBatch {
  explicit RawBatch(Shape detector_shape = {13, 21}) : shape(detector_shape) {
    for (int index = 0; index < 3; ++index) {
      const Image counts = make_random_image(shape, index, 200, 900);
      frames.push_back(make_raw_frame(PixelType::uint16, shape,
                                      std::vector<std::uint16_t>(counts.pixels.begin(), counts.pixels.end())));
    }
  }

  Shape shape;
  std::vector<RawFrame> frames;
  std::vector<float> gains{1, 0.5, 3};
  std::vector<float> later_flat_weights{0, 0.25, 1};
  Calibration calibration{.dark = make_shared_image(make_random_image(shape, 10, 90, 110)),
                          .flat = make_shared_image(make_random_image(shape, 11, 900, 1100))};
  CorrectionOptions options;
};

double compute_valid_mean(const Image& image, const Region& region) {
  double sum = 0;
  double valid_count = 0;
  for (int y = region.row; y < region.row + region.shape.row_count; ++y) {
    for (int x = region.column; x < region.column + region.shape.column_count; ++x) {
      if (std::isnan(get_pixel_or_nan(image, x, y))) continue;
      sum += image.at(y, x);
      ++valid_count;
    }
  }
  return sum / valid_count;
}

Image remove_zingers(const Image& signal, float threshold) {
  return generate_image(signal.shape, [&](int x, int y) -> double {
    if (std::isnan(signal.at(y, x))) return NAN;
    std::vector<double> neighbourhood(9);
    for (int index = 0; index < 9; ++index)
      neighbourhood[index] = get_pixel_or_nan(signal, x + index % 3 - 1, y + index / 3 - 1);
    std::erase_if(neighbourhood, [](double value) { return std::isnan(value); });
    std::ranges::sort(neighbourhood);
    const double median = neighbourhood[(neighbourhood.size() - 1) / 2];
    return signal.at(y, x) - median > threshold ? median : signal.at(y, x);
  });
}

Image compute_expected_transmission(const RawBatch& batch, int frame) {
  const Calibration& calibration = batch.calibration;
  const Image raw = to_image(batch.frames[frame]);
  const auto get_dark_value = [](const SharedImage& dark, int x, int y) -> double { return dark ? dark->at(y, x) : 0; };
  Image signal = generate_image(batch.shape, [&](int x, int y) {
    return calibration.mask && calibration.mask->at(y, x) != 0 ? NAN
                                                               : raw.at(y, x) - get_dark_value(calibration.dark, x, y);
  });
  if (batch.options.zinger_threshold > 0) signal = remove_zingers(signal, batch.options.zinger_threshold);
  if (!calibration.flat) return signal;
  return generate_image(batch.shape, [&](int x, int y) {
    double flat = calibration.flat->at(y, x);
    if (calibration.later_flat)
      flat = std::lerp(flat, calibration.later_flat->at(y, x), batch.later_flat_weights[frame]);
    const double beam = flat - get_dark_value(calibration.flat_dark ? calibration.flat_dark : calibration.dark, x, y);
    return beam > 0 ? signal.at(y, x) / beam : NAN;
  });
}

Image compute_expected_frame(const RawBatch& batch, int frame) {
  const CorrectionOptions& options = batch.options;
  const Image uncropped = compute_expected_transmission(batch, frame);
  const double empty_region_mean = options.empty_region ? compute_valid_mean(uncropped, *options.empty_region) : NAN;
  const double gain = empty_region_mean > 0 ? 1 / empty_region_mean : batch.gains[frame];
  const Region roi = options.roi.value_or(Region{.shape = batch.shape});
  const Image cropped =
      generate_image(roi.shape, [&](int x, int y) { return uncropped.at(roi.row + y, roi.column + x); });
  const Shape bin = options.binning;
  const double factor = gain * static_cast<double>(options.bin_by == BinningMode::sum ? bin.get_pixel_count() : 1);
  return generate_image(
      {divide_round_up(roi.shape.row_count, bin.row_count), divide_round_up(roi.shape.column_count, bin.column_count)},
      [&](int x, int y) {
        return factor * compute_valid_mean(cropped, {y * bin.row_count, x * bin.column_count, bin});
      });
}

void check_normalised_frames(DeviceContext& device, const RawBatch& batch, double tolerance = 1e-5) {
  const int frame_count = static_cast<int>(batch.frames.size());
  const PixelType type = batch.frames.front().type;
  const std::size_t slot_bytes = get_raw_slot_bytes(batch.shape, type);
  std::vector<std::byte> slot_data(frame_count * slot_bytes);
  std::vector<records::RawEntry> entries;
  for (int frame = 0; frame < frame_count; ++frame) {
    const RawFrame& raw = batch.frames[frame];
    entries.push_back({.slot = frame_count - 1 - frame,
                       .maximum_is_invalid = static_cast<int>(raw.maximum_is_invalid),
                       .gain = batch.gains[frame],
                       .later_flat_weight = batch.later_flat_weights[frame]});
    std::ranges::copy(raw.bytes, &slot_data[entries.back().slot * slot_bytes]);
  }
  const ProcessingOptions processing_options{.correction = batch.options};
  const Shape binned_shape = processing_options.get_binned_shape(batch.shape);
  const auto frames = device.allocate_buffer<float>(frame_count, binned_shape.get_pixel_count());
  Normaliser normaliser(device, batch.shape, type, frame_count);
  normaliser.set_calibration(batch.calibration);
  normaliser.normalise_batch(processing_options, device.make_buffer(slot_data), entries, frames);
  for (int frame = 0; frame < frame_count; ++frame) {
    CAPTURE(frame);
    CHECK(describe_mismatch(download_image(device, frames, make_plane(binned_shape), frame),
                            compute_expected_frame(batch, frame), tolerance) == "none");
  }
}

template <class Pixel>
RawFrame make_extreme_value_frame(PixelType type, Shape shape) {
  using Limits = std::numeric_limits<Pixel>;
  std::vector<Pixel> pixels{Limits::lowest(), 0, static_cast<Pixel>(-1.25 * Limits::is_signed)};
  if constexpr (Limits::is_integer) {
    pixels.insert(pixels.end(), {Limits::max(), static_cast<Pixel>(Limits::max() - 1)});
  } else {
    pixels.insert(pixels.end(), {Limits::quiet_NaN(), Limits::infinity(), static_cast<Pixel>(1e-30 / 3)});
  }
  while (pixels.size() < shape.get_pixel_count())
    pixels.push_back(static_cast<Pixel>(static_cast<double>(pixels.size()) / 3));
  return make_raw_frame(type, shape, pixels);
}

}  // namespace

TEST_CASE("Every pixel type converts exactly, including its maximum unless that marks invalid pixels",
          "[kernels][small]") {
  WITH_EACH_TUNING(device);
  for (const std::string_view name : get_enum_names(PixelType{})) {
    CAPTURE(name);
    const PixelType type = *parse_enum_name<PixelType>(name);
    if (get_widened_type(type) != type) continue;  // converted on the host
    RawBatch batch({5, 7});
    batch.calibration = {};
    batch.gains = {1, 1};
    batch.frames.assign(2, visit_pixel_type(type, [&]<class Pixel>(Pixel) {
                          return make_extreme_value_frame<Pixel>(type, batch.shape);
                        }));
    batch.frames[1].maximum_is_invalid = true;
    check_normalised_frames(device, batch, 0);
  }
}

TEST_CASE("Frames are normalised by their calibration", "[kernels][small]") {
  WITH_EACH_TUNING(device);
  RawBatch batch;
  Calibration& calibration = batch.calibration;
  SECTION("dark and flat") {}
  SECTION("dark only") { calibration.flat.reset(); }
  SECTION("flat only") { calibration.dark.reset(); }
  SECTION("a flat with its own dark") {
    calibration.flat_dark = make_shared_image(make_random_image(batch.shape, 12, 300, 400));
  }
  SECTION("two flats") { calibration.later_flat = make_shared_image(make_random_image(batch.shape, 13, 500, 700)); }
  SECTION("a mask") {
    calibration.mask = make_shared_image(generate_image(batch.shape, [](int x, int y) { return x * y % 3 - 1; }));
  }
  SECTION("a flat that is not above the dark") {
    Image flat = *calibration.flat;
    flat.at(0, 0) = calibration.dark->at(0, 0);
    flat.at(12, 20) = 5;
    flat.at(4, 9) = NAN;
    calibration.flat = make_shared_image(flat);
  }
  check_normalised_frames(device, batch);
}

TEST_CASE("Cropping, binning, gain normalisation and zinger removal match the host computation", "[kernels][small]") {
  WITH_EACH_TUNING(device);
  RawBatch batch;
  Image mask = generate_image(batch.shape, [](int x, int y) { return (x + 3 * y) % 7 == 0; });
  fill_region(mask, {0, 0, {4, 6}}, 1);
  batch.calibration.mask = make_shared_image(mask);
  CorrectionOptions& options = batch.options;
  SECTION("cropped") { options.roi = {2, 3, {11, 17}}; }
  SECTION("binned") {
    options.binning = GENERATE(Shape{2, 2}, Shape{1, 3}, Shape{5, 4}, Shape{40, 40});
    options.bin_by = GENERATE(BinningMode::mean, BinningMode::sum);
  }
  SECTION("gain from an empty region outside the crop") {
    options = {.roi = Region{1, 2, {7, 9}}, .binning = {2, 3}, .empty_region = Region{8, 12, {5, 9}}};
  }
  SECTION("gain unchanged by an empty region with no valid pixel") { options.empty_region = {0, 0, {4, 6}}; }
  SECTION("zingers") { options.zinger_threshold = 200; }
  SECTION("zingers at the edge of a crop") {
    options = {.roi = Region{5, 5, {7, 9}}, .binning = {2, 2}, .zinger_threshold = 200};
  }
  check_normalised_frames(device, batch);
}

TEST_CASE("Binning integer counts by sum is exact", "[kernels]") {
  WITH_EACH_TUNING(device);
  RawBatch batch({15, 21});
  batch.calibration = {};
  batch.options = {.binning = {3, 7}, .bin_by = BinningMode::sum};
  check_normalised_frames(device, batch, 0);
}

TEST_CASE("Rows longer than a work-group's segment are normalised completely", "[kernels]") {
  WITH_EACH_TUNING(device);
  RawBatch batch({3, 2 * records::ROW_SEGMENT_LENGTH + 53});
  batch.options = {.binning = GENERATE(Shape{1, 1}, Shape{2, 2}), .empty_region = Region{.shape = batch.shape}};
  check_normalised_frames(device, batch);
}

}  // namespace driftd::kernel_tests
