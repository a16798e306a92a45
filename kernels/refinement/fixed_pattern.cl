// Regression that separates a weak fixed pattern from the motion of the sample.

typedef struct {
  float2 gradient;           // cost gradient per pixel; 0 unless it is significant
  float correction;          // length of the resulting change in the shift
  float variance_inflation;  // factor by which the correction raises the variance
} FixedPattern;

INLINE FixedPattern estimate_fixed_pattern(const float* sums, float variance, float2 shift) {
  FixedPattern pattern = {0, 0, INFINITY};
  const float3 uncorrected_hessian = load_matrix(sums + HESSIAN_MOMENTS);
  const float projection = sums[SENSITIVITY_MOMENTS] / sums[SENSITIVITY_SQUARED];
  const float3 hessian = uncorrected_hessian - projection * load_matrix(sums + SENSITIVITY_HESSIAN);
  if (!is_positive_definite(hessian)) return pattern;
  const float2 step =
      multiply_matrix_vector(invert_matrix(hessian), load_vector(sums + GRADIENT_MOMENTS) -
                                                         projection * load_vector(sums + SENSITIVITY_GRADIENT));
  const float2 step_change =
      step - multiply_matrix_vector(invert_matrix(uncorrected_hessian), load_vector(sums + GRADIENT_MOMENTS));
  const float2 gradient = (load_vector(sums + SENSITIVITY_GRADIENT) -
                           multiply_matrix_vector(load_matrix(sums + SENSITIVITY_HESSIAN), step)) /
                          sums[SENSITIVITY_SQUARED];
  pattern.variance_inflation = fmax((uncorrected_hessian.x + uncorrected_hessian.z) / (hessian.x + hessian.z), 1.05f);
  const bool is_significant = compute_dot(step_change, multiply_matrix_vector(uncorrected_hessian, step_change)) >
                                  20 * variance * (pattern.variance_inflation - 1) &&
                              pattern.variance_inflation < 8;
  // A pattern biases a small shift towards zero and a larger one away from it, and has no effect beyond the width of
  // the band-pass filter.
  const float distance = length(shift + step);
  const bool is_plausible = distance < 16 && (distance > 2 || compute_dot(gradient, shift + step) < 0);
  if (is_significant && is_plausible) {
    pattern.gradient = gradient;
    pattern.correction = length(step_change);
  }
  return pattern;
}
