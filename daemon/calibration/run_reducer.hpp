#pragma once

#include <array>

#include "daemon/calibration/calibration_set.hpp"
#include "daemon/calibration/median_stack.hpp"

namespace driftd {

// Reduces a run of frames, from a file or from the stream, to one image by mean or median.
class RunReducer {
 public:
  // A mask is 1 wherever any frame is nonzero, regardless of `reduction`.
  // A mean excludes a pixel's maximum if it exceeds the mean of the other values by more than `zinger_threshold`;
  // 0 disables this.
  RunReducer(CalibrationRole role, Reduction reduction, float zinger_threshold = 0)
      : role_(role),
        reduction_(role == CalibrationRole::mask ? Reduction::mean : reduction),
        zinger_threshold_(role == CalibrationRole::mask ? 0 : zinger_threshold) {}

  CalibrationRole get_role() const { return role_; }
  bool has_matching_shape(const Frame& frame) const { return frame_count_ == 0 || frame.raw.shape == shape_; }
  std::int64_t get_frame_count() const { return frame_count_; }

  // Throws std::invalid_argument if the shape differs from earlier frames, or the median stack is full.
  void add_frame(const Frame& frame);
  // Requires at least one frame. The caller sets `source`.
  CalibrationImage compute_result() const;

 private:
  void add_to_sums(const RawFrame& frame);
  double compute_pixel_mean(std::size_t index) const;
  Image compute_mean() const;

  struct FieldAverage {
    std::optional<double> AcquisitionMetadata::* field;
    double sum = 0;
    int count = 0;
  };

  CalibrationRole role_;
  Reduction reduction_;
  float zinger_threshold_;
  Shape shape_;
  std::int64_t frame_count_ = 0;
  std::vector<std::pair<std::int64_t, std::int64_t>> number_ranges_;
  std::array<FieldAverage, 3> field_averages_{
      {{&AcquisitionMetadata::exposure_s}, {&AcquisitionMetadata::monitor}, {&AcquisitionMetadata::energy_ev}}};
  std::vector<double> sums_;
  std::vector<std::uint32_t> counts_;
  std::vector<float> maxima_;  // empty unless zingers are removed
  MedianStack median_stack_;
};

}  // namespace driftd
