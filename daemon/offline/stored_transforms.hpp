#pragma once

#include <filesystem>
#include <vector>

#include "pipeline/core/registration_result.hpp"

namespace driftd {

// The transforms in a series file, for applying to another stack from the same detector.
class StoredTransforms {
 public:
  explicit StoredTransforms(const std::filesystem::path& file);

  // Throws unless `frame_count` and `detector_shape` equal those of the stored series.
  void validate_input(std::size_t frame_count, Shape detector_shape) const;
  // Returns the transform in the coordinates that result from the ROI and binning of `options`.
  AffineTransform get_transform(std::size_t frame_index, const CorrectionOptions& options) const;
  RegistrationStatus get_status(std::size_t frame_index) const {
    return static_cast<RegistrationStatus>(statuses_.at(frame_index));
  }

 private:
  std::filesystem::path file_;
  Shape detector_shape_;
  AffineTransform to_detector_;
  std::vector<double> matrices_;
  std::vector<std::int64_t> statuses_;
};

}  // namespace driftd
