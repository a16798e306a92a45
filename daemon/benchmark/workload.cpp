#include "daemon/benchmark/workload.hpp"

#include <algorithm>

#include "pipeline/concurrency/thread_pool.hpp"
#include "pipeline/simulation/microscope.hpp"

namespace driftd {

Workload::Workload(Shape shape, Contrast contrast) {
  // Totals 256 MiB, several times any cache size, unless the frames are very small.
  const int exposure_count =
      static_cast<int>(std::clamp<std::size_t>((std::size_t{128} << 20) / shape.get_pixel_count(), 8, 128));
  const Microscope microscope(shape, 7);
  Specimen specimen = Specimen::make_grains(shape, 7);
  if (contrast == Contrast::below_sift_threshold) {
    // Too low for SIFT and just sufficient for correlation, whose threshold depends on the downsampling factor.
    const auto contrast_scale = static_cast<float>(0.0105 * std::pow(512 / std::sqrt(shape.get_pixel_count()), 0.48));
    for (float& absorbance : specimen.absorbance.pixels) absorbance *= contrast_scale;
  }
  drift_ = make_random_drift(exposure_count, 1.5, 7);
  exposures_.resize(exposure_count);
  parallel_for(exposure_count, [&](std::size_t exposure_index) {
    exposures_[exposure_index] =
        microscope.acquire_frame(specimen.render_view(shape, drift_[exposure_index]), exposure_index);
  });
  dark_ = std::make_shared<const Image>(microscope.get_dark());
  flat_ = std::make_shared<const Image>(microscope.get_flat());
}

std::size_t Workload::get_exposure_index(std::int64_t frame_number) const {
  // Exposure 0 is the reference and is never repeated: its noise would correlate with itself.
  if (frame_number == 0) return 0;
  const std::size_t half_period = exposures_.size() - 2;
  const std::size_t phase = static_cast<std::size_t>(frame_number - 1) % (2 * half_period);
  return 1 + std::min(phase, 2 * half_period - phase);
}

AffineTransform Workload::get_true_drift(std::int64_t frame_number, const ProcessingOptions& options) const {
  const Point shift = drift_[get_exposure_index(frame_number)].get_shift_at({});
  return AffineTransform::make_translation(
      {shift.x / options.correction.binning.column_count, shift.y / options.correction.binning.row_count});
}

Settings Workload::apply_simulated_calibration(Settings settings) const {
  settings.calibration = {
      .dark = std::make_shared<const CalibrationImage>(CalibrationImage{CalibrationRole::dark, dark_, "simulated"}),
      .flat = std::make_shared<const CalibrationImage>(CalibrationImage{CalibrationRole::flat, flat_, "simulated"}),
      .mask = settings.calibration.mask};
  settings.calibration.update_calibration();
  settings.registration.reference = nullptr;
  return settings;
}

void AccuracyAccumulator::add_result(std::int64_t frame_number, const RegistrationResult& registration) {
  ++frame_count_;
  non_sift_count_ += registration.method != SearchMethod::sift ? 1 : 0;
  if (registration.status != RegistrationStatus::aligned) return;
  ++aligned_count_;
  const Shape field_shape = options_.get_binned_shape(workload_.get_exposures().front().shape);
  squared_error_sum_ += std::pow(
      compute_rms_distance(registration.transform, workload_.get_true_drift(frame_number, options_), field_shape), 2);
}

BenchmarkRow AccuracyAccumulator::make_row(std::string name, double milliseconds, std::int64_t submitted_count) const {
  BenchmarkRow row{std::move(name), workload_.get_exposures().front().shape, milliseconds};
  if (aligned_count_ > 0) row.error_px = std::sqrt(squared_error_sum_ / static_cast<double>(aligned_count_));
  row.unaligned_count = frame_count_ - aligned_count_;
  row.lost_count = submitted_count - frame_count_;
  return row;
}

}  // namespace driftd
