// Combination of the solutions of the pyramid levels.

#define FLAT_NOISE_FRACTION 0.05f  // of the noise, for a flat of 20 frames; it is a fixed pattern too

INLINE Pose update_pose(Pose pose, const float* parameters, FieldGeometry field, float pixel_size) {
  const float2 step = (float2)(parameters[0], parameters[1]) * pixel_size;
  const Pose linear_part = {0, 0, pose.rotation, pose.log_scale, pose.stretch, pose.shear};
  const float2 shift = (float2)(pose.x, pose.y) + step +
                       compute_displacement(pose_to_motion(linear_part, 0, 0, field.pixel_aspect), step);
  const Pose updated = {shift.x,
                        shift.y,
                        parameters[2] / field.rotation_radius,
                        parameters[3] / field.radius,
                        parameters[4] / field.radius,
                        parameters[5] / field.rotation_radius};
  return updated;
}

INLINE Pose interpolate_pose(Pose first, Pose second, float weight) {
  const Pose pose = {mix(first.x, second.x, weight),
                     mix(first.y, second.y, weight),
                     mix(first.rotation, second.rotation, weight),
                     mix(first.log_scale, second.log_scale, weight),
                     mix(first.stretch, second.stretch, weight),
                     mix(first.shear, second.shear, weight)};
  return pose;
}

// Whether a finer level has converged to zero shift on the fixed pattern, which is strongest on fine levels.
INLINE bool is_locked_to_pattern(const Fit* fit, const LevelFit* level_fit, Solution finer) {
  const Solution coarser = fit->solution[TRANSLATION];
  const float2 finer_shift = (float2)(finer.pose.x, finer.pose.y);
  const float2 coarser_shift = (float2)(coarser.pose.x, coarser.pose.y);
  if (length(finer_shift) > 1 << fit->level) return false;
  // A weak correlation may be due to the pattern alone, unless it varies with the sample's contrast.
  if (level_fit->correlation < 0.5f &&
      finer.uncertainty * sqrt(level_fit->pattern.variance_inflation) > coarser.uncertainty)
    return true;
  // A stationary sample that changes biases the coarser levels, so without evidence of a pattern their shift must
  // differ by more.
  const float min_distance = fit->has_fixed_pattern ? 2 * coarser.uncertainty + 0.1f : 2 * coarser.uncertainty + 1.2f;
  return length(finer_shift) < 0.5f * length(coarser_shift) && length(finer_shift - coarser_shift) > min_distance;
}

// Systematic error of the shift due to a fixed pattern. No pattern is exactly uniform, and a weak one is not detected.
INLINE float estimate_pattern_bias(const LevelFit* level_fit, float shift) {
  const float pattern_fraction = FLAT_NOISE_FRACTION * fmax(1 - level_fit->correlation, 0) / level_fit->correlation;
  const float undetected_bias = pattern_fraction * fmin(shift + pattern_fraction, 0.6f) * clamp(3 - shift, 0.0f, 1.0f);
  return fmax(0.25f * level_fit->pattern.correction, undetected_bias);
}

// The levels cover different frequency bands, so their solutions are pooled by precision.
INLINE void pool_level(Fit* fit, const LevelFit* level_fit, FieldGeometry field, float convergence_error) {
  const float pixel_size = 1 << fit->level;
  const float systematic_error = fmax(
      estimate_pattern_bias(level_fit, length((float2)(fit->pose.x, fit->pose.y)) / pixel_size), convergence_error);
  Solution solutions[MODEL_COUNT];
#pragma unroll
  for (int model = 0; model < MODEL_COUNT; ++model) {
    float parameters[PARAMETER_COUNT];
    const float variance = level_fit->variance * solve_model(&level_fit->system, model, parameters);
    solutions[model].uncertainty = pixel_size * sqrt(variance + systematic_error * systematic_error);
    solutions[model].pose = update_pose(fit->pose, parameters, field, pixel_size);
  }
  const bool is_first = fit->best_level < 0;
  if (!is_first && is_locked_to_pattern(fit, level_fit, solutions[TRANSLATION])) {
    fit->was_locked_to_pattern = true;
    return;
  }
  fit->has_fixed_pattern |= level_fit->pattern.correction > 0;
  fit->significance = fmax(fit->significance, level_fit->significance);
  if (is_first || solutions[TRANSLATION].uncertainty < 1.3f * fit->solution[TRANSLATION].uncertainty) {
    fit->best_level = fit->level;
    fit->model = level_fit->model;
  }
  fit->residual = fmin(fit->residual, pixel_size * level_fit->residual);
  for (int model = 0; model < MODEL_COUNT; ++model) {
    Solution* pooled = &fit->solution[model];
    const Solution finer = solutions[model];
    if (is_first || !isfinite(pooled->uncertainty)) {
      *pooled = finer;
      continue;
    }
    // Adjacent bands overlap, so the less precise one adds less information than its variance implies. A change of
    // contrast biases the coarser one more.
    const float ratio = 0.8f * finer.uncertainty / pooled->uncertainty;
    const float finer_weight = 1 / (1 + ratio * ratio * ratio * ratio);
    pooled->pose = interpolate_pose(pooled->pose, finer.pose, finer_weight);
    pooled->uncertainty = fmin(pooled->uncertainty, finer.uncertainty);
  }
}
