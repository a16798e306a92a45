#pragma once

#include "pipeline/selection/judge.hpp"

namespace driftd {

// The transform from the series' first reference to an image, and its RMS error in frame pixels.
struct TransformEstimate {
  AffineTransform transform;  // includes the parameters that the applied model omits
  double uncertainty = 0;
};

// Tracks the sample through a series: converts fits against the current reference into registration results against the
// first reference.
class MotionTracker {
 public:
  MotionTracker(const PyramidGeometry& geometry, const RegistrationOptions& options)
      : geometry_(geometry),
        options_(options),
        model_(options.model == MotionModel::automatic ? MotionModel::translation : options.model) {}

  // `estimate` locates the image against which subsequent frames are fitted.
  void set_reference_estimate(const TransformEstimate& estimate) {
    reference_estimate_ = estimate;
    defect_residual_ = INFINITY;
  }
  const TransformEstimate& get_reference_estimate() const { return reference_estimate_; }
  // The motion prior, relative to the current reference.
  Expectation get_expectation() const {
    return {last_estimate_.transform * reference_estimate_.transform.inverse(), recent_step_length_, defect_residual_};
  }
  // The transform with which to add a frame to a mean. With MotionModel::automatic a rejected frame may have an
  // undetected rotation, which averaging would hide from later frames, so the rigid fit is used.
  AffineTransform get_accumulation_transform(const Candidate& candidate) const;
  // RMS error over the whole frame, in frame pixels, relative to the current reference.
  double compute_uncertainty(const Candidate& candidate, MotionModel model) const;

  // Returns the result for the next frame. A rejected frame keeps the last accepted transform.
  RegistrationResult update_state(const Ruling& selection);
  // The result for a frame that is itself the current reference.
  RegistrationResult make_reference_result() const;
  // A result with the last accepted transform and no measurements.
  RegistrationResult make_fallback_result(RegistrationStatus status) const;

  // The estimate for the last accepted frame.
  const TransformEstimate& get_last_estimate() const { return last_estimate_; }
  MotionModel get_applied_model() const { return model_; }

 private:
  // Rotation relative to the first reference, as the RMS displacement of the search area in level-0 pixels.
  struct RotationEstimate {
    double rms_displacement;
    double variance;
  };

  // Relative to the first reference.
  AffineTransform compose_transform(MotionModel model, const Candidate& candidate) const;
  // The model that would be applied if `candidate` were accepted.
  MotionModel select_model(const Candidate& candidate) const;
  // A fit's uncertainty is valid near its region. Further out, the angular uncertainty adds this error.
  double compute_extrapolation_error(const Candidate& candidate, MotionModel model) const;
  double compute_noise_error(const Candidate& candidate, MotionModel model) const;
  // MotionModel::automatic leaves a rotation uncorrected until it is significant. Until then, the part that exceeds the
  // noise counts as error.
  double compute_rotation_error(const Candidate& candidate, MotionModel model) const;
  bool is_rejected_for_rotation(const Ruling& selection) const;
  RegistrationStatus determine_status(MotionModel model, const Ruling& selection) const;
  RotationEstimate estimate_rotation(const Candidate& candidate) const;
  bool has_significant_rotation(const Candidate& candidate) const;

  const PyramidGeometry& geometry_;
  const RegistrationOptions& options_;
  MotionModel model_;                 // latches at rigid, so it cannot oscillate
  int rotation_rejection_count_ = 0;  // consecutive frames
  TransformEstimate reference_estimate_;
  TransformEstimate last_estimate_;
  AffineTransform last_applied_transform_;
  double recent_step_length_ = 0;
  double defect_residual_ = INFINITY;
};

}  // namespace driftd
