#include "daemon/calibration/run_reducer.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <format>
#include <limits>
#include <stdexcept>

namespace driftd {

void RunReducer::add_frame(const Frame& frame) {
  if (!has_matching_shape(frame)) {
    throw std::invalid_argument(std::format("a frame of {} x {} pixels follows frames of {} x {}",
                                            frame.raw.shape.row_count, frame.raw.shape.column_count, shape_.row_count,
                                            shape_.column_count));
  }
  if (reduction_ == Reduction::median) {
    median_stack_.add_frame(frame.raw);
  } else {
    add_to_sums(frame.raw);
  }
  shape_ = frame.raw.shape;
  ++frame_count_;
  if (const auto number = frame.number) {
    if (number_ranges_.empty() || number_ranges_.back().second != *number - 1)
      number_ranges_.emplace_back(*number, *number);
    number_ranges_.back().second = *number;
  }
  for (FieldAverage& average : field_averages_) {
    const std::optional<double>& value = frame.acquisition.*average.field;
    average.sum += value.value_or(0);
    average.count += value ? 1 : 0;
  }
}

void RunReducer::add_to_sums(const RawFrame& frame) {
  sums_.resize(frame.shape.get_pixel_count());
  counts_.resize(frame.shape.get_pixel_count());
  const std::span sums(sums_);
  const std::span counts(counts_);
  const bool is_mask = role_ == CalibrationRole::mask;
  visit_pixel_type(
      frame.type, [&, bytes = frame.bytes, has_invalid = frame.maximum_is_invalid]<class Pixel>(Pixel pixel) {
        for (std::size_t index = 0; index < sums.size(); ++index) {
          std::memcpy(&pixel, &bytes[index * sizeof pixel], sizeof pixel);
          const auto value = static_cast<double>(pixel);
          const bool is_valid =
              is_mask || !(std::isnan(value) || (has_invalid && pixel == std::numeric_limits<Pixel>::max()));
          sums[index] += !is_valid ? 0 : is_mask ? std::abs(value) : value;
          counts[index] += is_valid ? 1 : 0;
        }
      });
  if (zinger_threshold_ == 0) return;
  const Image image = to_image(frame);
  maxima_.resize(image.pixels.size(), NAN);
  std::ranges::transform(maxima_, image.pixels, maxima_.begin(),
                         [](float maximum, float value) { return std::fmax(maximum, value); });
}

double RunReducer::compute_pixel_mean(std::size_t index) const {
  const std::uint32_t count = counts_[index];
  if (!maxima_.empty() && count > 1) {
    const double trimmed_mean = (sums_[index] - maxima_[index]) / (count - 1);
    if (maxima_[index] - trimmed_mean > zinger_threshold_) return trimmed_mean;
  }
  return count == 0 ? NAN : sums_[index] / count;
}

Image RunReducer::compute_mean() const {
  Image image = make_filled_image(shape_, 0);
  for (std::size_t index = 0; index < sums_.size(); ++index) {
    const double value = compute_pixel_mean(index);
    image.pixels[index] = role_ == CalibrationRole::mask ? static_cast<float>(value != 0) : static_cast<float>(value);
  }
  return image;
}

CalibrationImage RunReducer::compute_result() const {
  CalibrationImage calibration_image{
      .role = role_,
      .image = std::make_shared<const Image>(reduction_ == Reduction::median ? median_stack_.compute_median()
                                                                             : compute_mean()),
      .frame_count = frame_count_,
      .number_ranges = number_ranges_};
  std::ranges::sort(calibration_image.number_ranges);
  for (const FieldAverage& average : field_averages_) {
    if (average.count > 0) calibration_image.acquisition.*average.field = average.sum / average.count;
  }
  return calibration_image;
}

}  // namespace driftd
