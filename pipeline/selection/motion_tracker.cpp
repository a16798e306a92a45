#include "pipeline/selection/motion_tracker.hpp"

#include <algorithm>
#include <numbers>

namespace driftd {
namespace {

constexpr double inner_rotation_sigmas = 1.5;  // standard errors; noise seldom causes a larger rotation
constexpr double outer_rotation_sigmas = 3;  // outside the search area, where amplified noise would reject many frames
constexpr int min_rotation_rejection_count = 3;  // consecutive frames

void set_linear_parameters(RegistrationResult& result, const records::Pose& pose) {
  result.rotation = pose.rotation * 180 / std::numbers::pi_v<float>;
  result.scale = std::exp(pose.log_scale);
  result.stretch = pose.stretch;
  result.shear = pose.shear;
}

// Variance that the rotation, scale and shear of `model` add to a fit over the search area, in level-0 pixels squared.
double compute_linear_variance(const records::Fit& fit, int model) {
  return std::fdim(std::pow(fit.solution[model].uncertainty, 2),
                   std::pow(fit.solution[records::TRANSLATION].uncertainty, 2));
}

// Additional variance that the angle causes outside the search area, as a multiple of what it causes inside.
double compute_extrapolation_gain(const PyramidGeometry& geometry) {
  return std::fdim(std::pow(geometry.compute_lever_ratio(), 2), 1);
}

// If the data support more parameters than `model` has, they are fitted too and dropped later; omitting them from the
// fit would bias the others.
const records::Solution& get_model_solution(MotionModel model, const records::Fit& fit) {
  return fit.solution[std::max(fit.model, static_cast<int>(model))];
}

}  // namespace

AffineTransform MotionTracker::get_accumulation_transform(const Candidate& candidate) const {
  const bool may_have_rotation =
      options_.model == MotionModel::automatic && compute_uncertainty(candidate, model_) >= most_uncertainty;
  return compose_transform(may_have_rotation ? MotionModel::rigid : model_, candidate);
}

AffineTransform MotionTracker::compose_transform(MotionModel model, const Candidate& candidate) const {
  return geometry_.convert_to_transform(get_model_solution(model, candidate.fit).pose) * reference_estimate_.transform;
}

MotionModel MotionTracker::select_model(const Candidate& candidate) const {
  if (options_.model != MotionModel::automatic) return model_;
  return rotation_rejection_count_ >= min_rotation_rejection_count || has_significant_rotation(candidate)
             ? MotionModel::rigid
             : model_;
}

double MotionTracker::compute_extrapolation_error(const Candidate& candidate, MotionModel model) const {
  const double gain = compute_extrapolation_gain(geometry_);
  return gain > 0
             ? geometry_.decimation * std::sqrt(gain * compute_linear_variance(candidate.fit, static_cast<int>(model)))
             : 0;
}

double MotionTracker::compute_rotation_error(const Candidate& candidate, MotionModel model) const {
  // A higher-order fit has already measured and recorded its rotation, which may be only fixed-pattern bias.
  const bool is_translation = model == MotionModel::translation && candidate.fit.model == records::TRANSLATION;
  if (options_.model != MotionModel::automatic || !is_translation) return 0;
  const RotationEstimate rotation = estimate_rotation(candidate);
  const double standard_error =
      std::hypot(geometry_.decimation * std::sqrt(rotation.variance), reference_estimate_.uncertainty);
  const auto compute_squared_excess = [&](double sigma_count) {
    return std::fdim(std::pow(geometry_.decimation * rotation.rms_displacement, 2),
                     std::pow(sigma_count * standard_error, 2));
  };
  return std::sqrt(compute_squared_excess(inner_rotation_sigmas) +
                   compute_extrapolation_gain(geometry_) * compute_squared_excess(outer_rotation_sigmas));
}

double MotionTracker::compute_noise_error(const Candidate& candidate, MotionModel model) const {
  return std::hypot(geometry_.decimation * get_model_solution(model, candidate.fit).uncertainty,
                    compute_extrapolation_error(candidate, model));
}

double MotionTracker::compute_uncertainty(const Candidate& candidate, MotionModel model) const {
  return std::hypot(compute_noise_error(candidate, model), compute_rotation_error(candidate, model));
}

bool MotionTracker::is_rejected_for_rotation(const Ruling& selection) const {
  return selection.status == RegistrationStatus::aligned &&
         compute_noise_error(*selection.best, model_) < most_uncertainty &&
         compute_uncertainty(*selection.best, model_) >= most_uncertainty;
}

RegistrationStatus MotionTracker::determine_status(MotionModel model, const Ruling& selection) const {
  if (selection.status != RegistrationStatus::aligned) return selection.status;
  const Candidate& candidate = *selection.best;
  if (compute_uncertainty(candidate, model) >= most_uncertainty) return RegistrationStatus::too_few_features;
  const AffineTransform applied_transform =
      geometry_.restrict_to_model(model, candidate.transform * reference_estimate_.transform);
  return compute_distance_at(get_centre(geometry_.frame_shape), applied_transform, {}) > options_.max_drift
             ? RegistrationStatus::beyond_limit
             : RegistrationStatus::aligned;
}

MotionTracker::RotationEstimate MotionTracker::estimate_rotation(const Candidate& candidate) const {
  const records::Fit& fit = candidate.fit;
  const AffineTransform rigid_transform = compose_transform(MotionModel::rigid, candidate);
  return {.rms_displacement = std::abs(geometry_.convert_to_pose(rigid_transform).rotation) *
                              geometry_.compute_gyration_radius(geometry_.search_area.shape) / geometry_.decimation,
          .variance = compute_linear_variance(fit, std::max<int>(fit.model, records::RIGID))};
}

bool MotionTracker::has_significant_rotation(const Candidate& candidate) const {
  const auto [rms_displacement, variance] = estimate_rotation(candidate);
  if (rms_displacement > 0.4 && rms_displacement * rms_displacement > 16 * variance) return true;
  const int model = candidate.fit.model;
  return rms_displacement > 0.05 &&
         (model == records::RIGID || (model > records::RIGID && rms_displacement * rms_displacement > 36 * variance));
}

RegistrationResult MotionTracker::update_state(const Ruling& selection) {
  if (selection.best == nullptr) return make_fallback_result(selection.status);
  const Candidate& candidate = *selection.best;
  const records::Fit& fit = candidate.fit;
  rotation_rejection_count_ = is_rejected_for_rotation(selection) ? rotation_rejection_count_ + 1 : 0;
  const MotionModel model = select_model(candidate);
  const RegistrationStatus status = determine_status(model, selection);
  const double step_length = compute_distance_at(
      geometry_.get_region_centre(), candidate.transform * reference_estimate_.transform, last_estimate_.transform);
  if (status == RegistrationStatus::aligned || status == RegistrationStatus::ambiguous)
    recent_step_length_ = std::max(step_length, 0.9 * recent_step_length_);
  if (status == RegistrationStatus::aligned) {
    model_ = model;
    last_estimate_ = {compose_transform(model, candidate),
                      std::hypot(compute_uncertainty(candidate, model), reference_estimate_.uncertainty)};
    defect_residual_ = fault_misfit(geometry_, candidate);
    last_applied_transform_ = geometry_.restrict_to_model(model, last_estimate_.transform);
  }

  RegistrationResult result = make_fallback_result(status);
  result.method = candidate.initial_guess.method;
  result.residual = static_cast<float>(geometry_.decimation) * fit.residual;
  result.correlation = fit.correlation[fit.best_level];
  if (status != RegistrationStatus::aligned) return result;
  result.uncertainty = static_cast<float>(last_estimate_.uncertainty);
  const AffineTransform affine_transform =
      geometry_.convert_to_transform(fit.solution[records::AFFINE].pose) * reference_estimate_.transform;
  set_linear_parameters(result, geometry_.convert_to_pose(affine_transform));
  return result;
}

RegistrationResult MotionTracker::make_reference_result() const {
  RegistrationResult result = make_fallback_result(RegistrationStatus::aligned);
  result.residual = 0;
  result.correlation = 1;
  result.uncertainty = static_cast<float>(reference_estimate_.uncertainty);
  set_linear_parameters(result, geometry_.convert_to_pose(reference_estimate_.transform));
  return result;
}

RegistrationResult MotionTracker::make_fallback_result(RegistrationStatus status) const {
  return {.transform = last_applied_transform_, .status = status, .model = model_};
}

}  // namespace driftd
