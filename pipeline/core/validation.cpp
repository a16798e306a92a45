#include "pipeline/core/validation.hpp"

#include <algorithm>
#include <bit>
#include <format>
#include <limits>
#include <stdexcept>
#include <utility>

namespace driftd {
namespace {

template <class... Arguments>
void require_argument(bool condition, std::format_string<Arguments...> message, Arguments&&... arguments) {
  if (!condition) throw std::invalid_argument(std::format(message, std::forward<Arguments>(arguments)...));
}

template <class Number>
void require_range(std::string_view name, Number value, Number min_value, Number max_value) {
  require_argument(value >= min_value && value <= max_value, "{} is {}; it must be from {} to {}", name, value,
                   min_value, max_value);
}

template <class Enum>
void require_enumerator(std::string_view name, Enum value) {
  require_range<int>(name, std::to_underlying(value), 0, get_enum_names(value).size() - 1);
}

void require_frame_shape(std::string_view name, Shape shape) {
  require_argument(is_valid_frame_shape(shape.row_count, shape.column_count),
                   "{} is {} x {}; each side must be from 1 to {}, and the pixel count at most {}", name,
                   shape.row_count, shape.column_count, max_frame_side, max_frame_pixels);
}

void require_image_shape(std::string_view name, const SharedImage& image, std::string_view frame_name, Shape expected) {
  if (!image) return;
  require_argument(image->shape == expected, "the {} is {} pixels, but the {} is {}", name, to_string(image->shape),
                   frame_name, to_string(expected));
  require_argument(image->pixels.size() == expected.get_pixel_count(), "the {} has {} values; shape {} requires {}",
                   name, image->pixels.size(), to_string(expected), expected.get_pixel_count());
}

void require_inside(std::string_view name, const std::optional<Region>& region, Shape detector) {
  if (!region) return;
  const auto [row, column, shape] = *region;
  const bool is_inside = row >= 0 && column >= 0 && shape.row_count > 0 && shape.column_count > 0 &&
                         shape.row_count <= detector.row_count - row &&
                         shape.column_count <= detector.column_count - column;
  require_argument(is_inside, "{} [{}, {}, {}, {}] does not lie inside the frame of {} pixels", name, row, column,
                   shape.row_count, shape.column_count, to_string(detector));
}

bool has_overlap(const Region& first, const Region& second) {
  return first.row < second.row + second.shape.row_count && second.row < first.row + first.shape.row_count &&
         first.column < second.column + second.shape.column_count &&
         second.column < first.column + first.shape.column_count;
}

void validate_correction(const CorrectionOptions& correction, Shape detector) {
  require_inside("correction.roi", correction.roi, detector);
  require_inside("correction.empty_region", correction.empty_region, detector);
  require_range("correction.binning.row_count", correction.binning.row_count, 1, max_frame_side);
  require_range("correction.binning.column_count", correction.binning.column_count, 1, max_frame_side);
  require_enumerator("correction.bin_by", correction.bin_by);
  require_range("correction.zinger_threshold", correction.zinger_threshold, 0.0F, std::numeric_limits<float>::max());
}

void validate_registration(const ProcessingOptions& options, Shape detector) {
  const RegistrationOptions& registration = options.registration;
  require_enumerator("registration.model", registration.model);
  require_enumerator("registration.method", registration.method);
  require_argument(registration.method != SearchMethod::none && registration.method != SearchMethod::previous,
                   "registration.method is {}; it must be automatic, sift or correlation",
                   get_enum_name(registration.method));
  require_argument(registration.reference_frame_count > 0,
                   "registration.reference_frame_count is {}; it must be positive", registration.reference_frame_count);
  require_argument(registration.max_drift > 0, "registration.max_drift is {}; it must be positive",
                   registration.max_drift);
  require_image_shape("registration mask", registration.mask, "frame", detector);
  require_inside("registration.region", registration.region, detector);
  require_argument(
      !registration.region || !options.correction.roi || has_overlap(*registration.region, *options.correction.roi),
      "registration.region does not overlap correction.roi; both are in detector pixels");
  require_image_shape("reference", registration.reference, "cropped, binned frame", options.get_binned_shape(detector));
}

void validate_resampling(const ProcessingOptions& options, Shape detector) {
  require_enumerator("resample.interpolation", options.resample.interpolation);
  require_range("resample.margin", options.resample.margin, 0, max_frame_side);
  const Shape output = options.get_output_shape(detector);
  require_argument(output.get_pixel_count() <= max_frame_pixels,
                   "a margin of {} makes frames of {} pixels; the limit is {} pixels", options.resample.margin,
                   to_string(output), max_frame_pixels);
}

}  // namespace

void validate_tuning(const Tuning& tuning) {
  require_range("batch_size", tuning.batch_size, 0, Tuning::max_batch_size);
  require_range("pool_mib", tuning.pool_mib, 0, Tuning::max_pool_mib);
  require_range("upload_thread_count", tuning.upload_thread_count, 0, Tuning::max_thread_count);
  require_range("group_size", tuning.group_size, 0, Tuning::max_group_size);
  require_argument(std::popcount<unsigned>(tuning.group_size) <= 1, "group_size is {}; it must be 0 or a power of two",
                   tuning.group_size);
  require_argument(std::ranges::contains(Tuning::vector_widths, tuning.vector_width),
                   "vector_width is {}; it must be one of {}", tuning.vector_width, Tuning::vector_widths);
}

void validate_format(const FrameFormat& format) {
  require_frame_shape("the frame shape", format.shape);
  require_enumerator("the pixel type", format.type);
  require_argument(get_widened_type(format.type) == format.type, "the pixel type is {}; convert the pixels to {}",
                   get_enum_name(format.type), get_enum_name(get_widened_type(format.type)));
}

void validate_raw_frame(const RawFrame& raw) {
  validate_format(raw.get_format());
  const std::size_t expected_size = raw.shape.get_pixel_count() * get_bytes_per_pixel(raw.type);
  require_argument(raw.bytes.size() == expected_size, "raw.bytes has {} bytes; shape {} x {} of {} requires {}",
                   raw.bytes.size(), raw.shape.row_count, raw.shape.column_count, get_enum_name(raw.type),
                   expected_size);
}

void validate_options(const ProcessingOptions& options, Shape detector) {
  require_frame_shape("the frame shape", detector);
  validate_correction(options.correction, detector);
  validate_registration(options, detector);
  validate_resampling(options, detector);
}

void validate_calibration(const Calibration& calibration, Shape detector) {
  require_image_shape("dark", calibration.dark, "frame", detector);
  require_image_shape("flat", calibration.flat, "frame", detector);
  require_image_shape("later flat", calibration.later_flat, "frame", detector);
  require_image_shape("flat_dark", calibration.flat_dark, "frame", detector);
  require_image_shape("mask", calibration.mask, "frame", detector);
}

}  // namespace driftd
