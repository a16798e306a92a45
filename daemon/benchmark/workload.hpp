#pragma once

#include <vector>

#include "daemon/benchmark/benchmark.hpp"
#include "pipeline/core/registration_result.hpp"

namespace driftd {

// Distinct noisy exposures of a drifting sample. Frame numbers index them alternately forwards and backwards.
class Workload {
 public:
  enum class Contrast { normal, below_sift_threshold };

  explicit Workload(Shape shape, Contrast contrast = Contrast::normal);

  std::size_t get_exposure_index(std::int64_t frame_number) const;
  const std::vector<RawFrame>& get_exposures() const { return exposures_; }
  // In pixels after the crop and binning of `options`.
  AffineTransform get_true_drift(std::int64_t frame_number, const ProcessingOptions& options) const;
  // Returns `settings` with the dark and flat of the simulated camera, and without a reference image.
  Settings apply_simulated_calibration(Settings settings) const;

 private:
  std::vector<AffineTransform> drift_;
  std::vector<RawFrame> exposures_;
  SharedImage dark_;
  SharedImage flat_;
};

// Accumulates the error of registration results, added in frame order, relative to the true drift.
class AccuracyAccumulator {
 public:
  AccuracyAccumulator(const Workload& workload, ProcessingOptions options)
      : workload_(workload), options_(std::move(options)) {}

  void add_result(std::int64_t frame_number, const RegistrationResult& registration);
  // Of the `submitted_count` frames, those without a result are reported as lost.
  BenchmarkRow make_row(std::string name, double milliseconds, std::int64_t submitted_count) const;
  double get_non_sift_fraction() const {
    return static_cast<double>(non_sift_count_) / static_cast<double>(frame_count_);
  }

 private:
  const Workload& workload_;
  ProcessingOptions options_;
  std::int64_t frame_count_ = 0;
  std::int64_t aligned_count_ = 0;
  std::int64_t non_sift_count_ = 0;
  double squared_error_sum_ = 0;
};

}  // namespace driftd
