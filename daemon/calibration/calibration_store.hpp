// The accepted darks and flats of the stream. Darks are keyed by shape and exposure, flats by shape and energy.
#pragma once

#include "daemon/calibration/calibration_set.hpp"

namespace driftd {

class CalibrationStore {
 public:
  static constexpr std::size_t max_image_count = 1024;

  explicit CalibrationStore(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  // Replaces the images with the same key; an unknown exposure or energy equals any. Beyond the limits, evicts the
  // oldest images of the more numerous role, but never the latest dark or flat.
  void add_image(SharedCalibrationImage image);
  void remove_images(CalibrationRole role);

  // Returns the image of `role` and `shape` that is nearest to `acquisition`. `file_image`, which may be null, counts
  // as the oldest candidate, and is returned whatever its shape if there is no other.
  SharedCalibrationImage find_image(CalibrationRole role, Shape shape, const AcquisitionMetadata& acquisition,
                                    const SharedCalibrationImage& file_image) const;

  // Oldest first.
  const std::vector<SharedCalibrationImage>& get_images() const { return images_; }

 private:
  bool is_over_limit() const;

  std::size_t max_bytes_;
  std::vector<SharedCalibrationImage> images_;
};

}  // namespace driftd
