#include "pipeline/registration/registration_mask.hpp"

#include <algorithm>

#include "pipeline/core/statistics.hpp"

namespace driftd {
namespace {

float get_beam_intensity(const Calibration& calibration, int row, int column) {
  const SharedImage& dark = calibration.flat_dark ? calibration.flat_dark : calibration.dark;
  return calibration.flat->at(row, column) - (dark ? dark->at(row, column) : 0);
}

// Below this intensity, flat-field division amplifies the noise until it dominates the rest of the frame.
float compute_min_beam_intensity(const Calibration& calibration, const Region& roi) {
  constexpr int samples_per_axis = 64;
  std::vector<float> intensities{0};
  for (int row = 0; row < roi.shape.row_count; row += roi.shape.row_count / samples_per_axis + 1) {
    for (int column = 0; column < roi.shape.column_count; column += roi.shape.column_count / samples_per_axis + 1) {
      const float value = get_beam_intensity(calibration, roi.row + row, roi.column + column);
      if (value > 0) intensities.push_back(value);
    }
  }
  return 0.02F * compute_quantile(intensities, 0.95);
}

}  // namespace

std::vector<unsigned char> make_registration_mask(const ProcessingOptions& options, const Calibration& calibration,
                                                  Shape detector_shape) {
  const Shape binned_shape = options.get_binned_shape(detector_shape);
  const Shape binning = options.correction.binning;
  const Region roi = options.correction.roi.value_or(Region{.shape = detector_shape});
  const SharedImage& mask = options.registration.mask;
  std::vector<unsigned char> usable_mask(binned_shape.get_pixel_count(), 1);
  if (!mask && !calibration.flat) return usable_mask;

  const float min_intensity = calibration.flat ? compute_min_beam_intensity(calibration, roi) : 0;
  for (int row = 0; row < roi.shape.row_count; ++row) {
    for (int column = 0; column < roi.shape.column_count; ++column) {
      // A pixel with no beam is already invalid, and does not invalidate the rest of its bin.
      const float intensity =
          calibration.flat ? get_beam_intensity(calibration, roi.row + row, roi.column + column) : 0;
      if ((intensity > 0 && intensity < min_intensity) || (mask && mask->at(roi.row + row, roi.column + column) != 0)) {
        usable_mask[static_cast<std::size_t>(row / binning.row_count) * binned_shape.column_count +
                    column / binning.column_count] = 0;
      }
    }
  }
  return usable_mask;
}

}  // namespace driftd
