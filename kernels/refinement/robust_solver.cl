// Robust solver for one Gauss-Newton step, with model selection.

#define MIN_OUTLIER_SCALE 0.02f
enum { MAX_IRLS_ITERATIONS = 10 };

typedef struct {
  ParameterEstimate estimate;
  float pixel_size;  // of this level, in pixels of level 0
  NestedSystem system;
  int model;
  float variance;  // of a unit error
  FixedPattern pattern;
  float correlation, significance, residual;
} LevelFit;

// At first only the shift is free, since a rotation could fit two parts that move apart. Then all parameters are, so
// that the scatter used for model selection contains no motion. Last, the simplest adequate model is fitted.
typedef enum { PHASE_SHIFT_ONLY, PHASE_AFFINE, PHASE_SIMPLEST_MODEL } SolverPhase;

INLINE void solve_step(LevelFit* level_fit, float* sums, float2 shift, SolverPhase phase, const Fit* fit) {
  float* parameters = level_fit->estimate.parameters;
  const float3 hessian = load_matrix(sums + HESSIAN_MOMENTS);
  const float variance = estimate_error_variance(sums);
  const FixedPattern pattern = estimate_fixed_pattern(sums, variance, shift + load_vector(parameters));
  level_fit->estimate.pattern_gradient = pattern.gradient;
#pragma unroll
  for (int term = 0; term < 3; ++term)
    accumulate_float2(sums + GRADIENT_MOMENTS + 2 * term, -sums[SENSITIVITY_MOMENTS + term] * pattern.gradient);
  if (phase == PHASE_SHIFT_ONLY) {
    accumulate_float2(parameters, multiply_matrix_vector(invert_matrix(hessian), load_vector(sums + GRADIENT_MOMENTS)));
    return;
  }
  factorise_normal_matrix(&level_fit->system, sums + HESSIAN_MOMENTS);
  set_right_hand_side(&level_fit->system, sums + GRADIENT_MOMENTS, parameters);
  const int model =
      phase == PHASE_AFFINE ? AFFINE : select_simplest_model(&level_fit->system, variance, level_fit->pixel_size);
  level_fit->model = clamp(model, fit->min_model, fit->max_model);
  solve_model(&level_fit->system, level_fit->model, parameters);
  level_fit->pattern = pattern;
  level_fit->variance = pattern.correction > 0 ? variance * pattern.variance_inflation : variance;
  level_fit->correlation = (hessian.x + hessian.z) / sums[TOTAL_WEIGHT];
  level_fit->significance = (hessian.x + hessian.z) * rsqrt(sums[NULL_VARIANCE]);
  level_fit->residual = sums[INLIER_VOTES] > 2 ? sqrt(sums[SQUARED_RESIDUALS] / sums[INLIER_VOTES]) : NAN;
}

// Iteratively reweighted least squares (IRLS). `outlier_scale` shrinks while most tiles remain inliers, so the fit
// converges on the largest part of the field with a common motion.
INLINE LevelFit solve_irls(const TileSet* tile_set, const Fit* fit, local float* scratch) {
  LevelFit level_fit = {.estimate = {.outlier_scale = 1},
                        .pixel_size = 1 << fit->level,
                        .system = {.anisotropy = tile_set->field.anisotropy}};
  const float2 shift = (float2)(fit->pose.x, fit->pose.y) / level_fit.pixel_size;
  ParameterEstimate* estimate = &level_fit.estimate;
  const bool keeps_linear_part = fit->min_model != TRANSLATION ||
                                 compute_squared_distance(tile_set->linearisation_point, estimate->parameters) > 0.25f;
#pragma unroll
  for (int i = 0; i < PARAMETER_COUNT; ++i)
    estimate->parameters[i] = keeps_linear_part ? tile_set->linearisation_point[i] : 0;
  SolverPhase phase = PHASE_SHIFT_ONLY;
  for (int iteration = 0; iteration < MAX_IRLS_ITERATIONS; ++iteration) {
    float sums[NORMAL_SUM_COUNT];
    accumulate_normal_equations(tile_set, estimate, sums, scratch);
    if (!is_positive_definite(load_matrix(sums + HESSIAN_MOMENTS))) {
      level_fit.significance = 0;
      break;
    }
    const bool shrinks_scale = estimate->outlier_scale > MIN_OUTLIER_SCALE &&
                               (iteration == 0 || sums[INLIER_VOTES] >= 0.55f * sums[TOTAL_VOTES]);
    if (phase != PHASE_SIMPLEST_MODEL && (!shrinks_scale || iteration >= MAX_IRLS_ITERATIONS - 3)) phase += 1;
    const ParameterEstimate previous = *estimate;
    solve_step(&level_fit, sums, shift, phase, fit);
    if (phase == PHASE_SIMPLEST_MODEL && !shrinks_scale &&
        compute_squared_distance(previous.parameters, estimate->parameters) < 1e-5f)
      break;
    if (shrinks_scale) estimate->outlier_scale = fmax(0.37f * estimate->outlier_scale, MIN_OUTLIER_SCALE);
  }
  return level_fit;
}
