#include "daemon/calibration/calibration_set.hpp"

#include <array>

namespace driftd {

SharedCalibrationImage& CalibrationSet::get_image(CalibrationRole role) {
  return *std::array{&dark, &flat, &flat_dark, &mask}.at(static_cast<std::size_t>(role));
}

void CalibrationSet::update_calibration() {
  const auto get_pixels = [](const SharedCalibrationImage& calibration_image) {
    return calibration_image ? calibration_image->image : nullptr;
  };
  calibration = std::make_shared<const Calibration>(
      Calibration{get_pixels(dark), get_pixels(flat), get_pixels(flat_dark), get_pixels(mask), get_pixels(later_flat)});
}

}  // namespace driftd
