// Robustly weighted normal equations of one Gauss-Newton step. Lengths are in pixels of the current level.
//
// A tile's cost gradient is its Hessian times its displacement, plus noise, plus a term from the detector's fixed
// pattern. That term is uniform while the Hessians vary with the sample's contrast, so a regression separates them.

#define GRADIENT_NOISE_VARIANCE 8.0f  // of a cost gradient at zero correlation, times the tile's pixel count
#define NOISE_CORRELATION_AREA 8.0f   // pixels per independent sample of an image gradient
#define SIGNIFICANT_Z_SCORE 3.0f      // of a correlation; rarely reached by a tile of pure noise

typedef struct {
  float parameters[PARAMETER_COUNT];  // the shift is incremental, the others are absolute
  float2 pattern_gradient;            // cost gradient of the fixed pattern, per pixel
  float outlier_scale;                // displacement residual that a tile may have beyond its noise
} ParameterEstimate;

// Offsets of the weighted sums over the tiles. A tile's sensitivity to a fixed pattern is its `pixel_count` divided by
// its `gradient_energy`.
enum {
  HESSIAN_MOMENTS = 0,                             // times 1, x, y, xx, xy and yy
  GRADIENT_MOMENTS = HESSIAN_MOMENTS + 6 * 3,      // times 1, x and y
  SENSITIVITY_MOMENTS = GRADIENT_MOMENTS + 3 * 2,  // times 1, x and y
  SENSITIVITY_HESSIAN = SENSITIVITY_MOMENTS + 3,
  SENSITIVITY_GRADIENT = SENSITIVITY_HESSIAN + 3,
  SENSITIVITY_SQUARED = SENSITIVITY_GRADIENT + 2,
  RESIDUAL_SCATTER,                      // a symmetric matrix
  NULL_VARIANCE = RESIDUAL_SCATTER + 3,  // of the summed correlation, for uncorrelated images
  TOTAL_VOTES,                           // of the tiles with a significant correlation
  INLIER_VOTES,
  SQUARED_RESIDUALS,
  TOTAL_WEIGHT,
  SQUARED_WEIGHTS,
  SQUARED_LEVERAGES,  // leverage: a tile's weight times its confidence
  NORMAL_SUM_COUNT
};

// Geometry of the field of view on one level.
typedef struct {
  float2 centre;
  float pixel_aspect;
  float radius;           // RMS displacement per unit of scale or stretch
  float rotation_radius;  // RMS displacement per unit of rotation or shear
  float2 anisotropy;      // see get_jacobian_term
} FieldGeometry;

INLINE FieldGeometry make_field_geometry(FitLayout layout, Plane plane, float pixel_size) {
  const float2 rms_extent = convert_float2(GET_PLANE_SIZE(plane)) * 0.2887f;
  const float radius = length(rms_extent);
  const float rotation_radius = length(rms_extent * (float2)(layout.pixel_aspect, 1 / layout.pixel_aspect));
  const FieldGeometry field = {(float2)(layout.centre_x, layout.centre_y) / pixel_size, layout.pixel_aspect, radius,
                               rotation_radius,
                               radius / rotation_radius * (float2)(1 / layout.pixel_aspect, layout.pixel_aspect)};
  return field;
}

typedef struct {
  global const Tile* tiles;
  int tile_count;
  FieldGeometry field;
  float linearisation_point[PARAMETER_COUNT];
  float weak_tile_confidence;  // see LevelStatistics
} TileSet;

// Variance of the tile's correlation for uncorrelated images.
INLINE float compute_null_variance(Tile tile) { return NOISE_CORRELATION_AREA / tile.pixel_count; }

INLINE void accumulate_normal_equations(const TileSet* tile_set, const ParameterEstimate* estimate, float* sums,
                                        local float* scratch) {
  const float2 anisotropy = tile_set->field.anisotropy;
  float step[PARAMETER_COUNT];
  for (int i = 0; i < PARAMETER_COUNT; ++i) step[i] = estimate->parameters[i] - tile_set->linearisation_point[i];
#pragma unroll
  for (int index = 0; index < NORMAL_SUM_COUNT; ++index) sums[index] = 0;
  FOR_EACH_IN_GROUP(index, tile_set->tile_count) {
    const Tile tile = tile_set->tiles[index];
    if (tile.pixel_count == 0) continue;
    const float2 point = ((float2)(tile.centroid_x, tile.centroid_y) - tile_set->field.centre) / tile_set->field.radius;
    const float3 hessian = (float3)(tile.hessian_xx, tile.hessian_xy, tile.hessian_yy);
    const float correlation = tile.hessian_xx + tile.hessian_yy;
    const float null_variance = compute_null_variance(tile);
    // Weighting a tile by a chance correlation would bias the fit towards the noise.
    const bool is_significant =
        fabs(correlation) > mix(SIGNIFICANT_Z_SCORE, 2, tile_set->weak_tile_confidence) * sqrt(null_variance);
    const float confidence =
        is_significant ? fmax(correlation, 0) : tile_set->weak_tile_confidence * fmin(sqrt(null_variance), 0.5f);
    if (confidence == 0) continue;
    const float noise_variance =
        GRADIENT_NOISE_VARIANCE * fmax(1 - correlation * correlation, 1e-5f) / tile.pixel_count;
    const float variance =
        noise_variance + 0.5f * confidence * confidence * estimate->outlier_scale * estimate->outlier_scale;
    const float sensitivity = tile.pixel_count / tile.gradient_energy;
    const float2 gradient = (float2)(tile.cost_gradient_x, tile.cost_gradient_y) -
                            multiply_matrix_vector(hessian, evaluate_displacement(step, point, anisotropy));
    const float2 residual = gradient - sensitivity * estimate->pattern_gradient;
    // Tukey biweight: 0 once the squared residual exceeds 12 times `variance`.
    const float tukey_root = fmax(1 - compute_dot(residual, residual) / (12 * variance), 0);
    const float robust_weight = tukey_root * tukey_root;
    const float weight = robust_weight * confidence / variance;
    const float sensitivity_weight = weight * sensitivity / confidence;
    const float vote = is_significant ? confidence * confidence / (confidence * confidence + 20 * noise_variance) : 0;
    const float3 weighted_hessian = weight * hessian;
    const float2 weighted_residual = weight * residual;
    const float monomials[6] = {1, point.x, point.y, point.x * point.x, point.x * point.y, point.y * point.y};
#pragma unroll
    for (int term = 0; term < 6; ++term)
      accumulate_float3(sums + HESSIAN_MOMENTS + 3 * term, monomials[term] * weighted_hessian);
#pragma unroll
    for (int term = 0; term < 3; ++term)
      accumulate_float2(sums + GRADIENT_MOMENTS + 2 * term, monomials[term] * weight * gradient);
    accumulate_float3(sums + SENSITIVITY_MOMENTS, weight * sensitivity * (float3)(1, point));
    accumulate_float3(sums + SENSITIVITY_HESSIAN, sensitivity_weight * hessian);
    accumulate_float2(sums + SENSITIVITY_GRADIENT, sensitivity_weight * gradient);
    sums[SENSITIVITY_SQUARED] += sensitivity_weight * sensitivity;
    accumulate_float3(sums + RESIDUAL_SCATTER,
                      (float3)(weighted_residual.x * weighted_residual, weighted_residual.y * weighted_residual.y));
    sums[NULL_VARIANCE] += weight * weight * null_variance;
    sums[TOTAL_VOTES] += vote;
    sums[INLIER_VOTES] += vote * robust_weight;
    sums[SQUARED_RESIDUALS] += vote * robust_weight * 2 * compute_dot(residual, residual) / (confidence * confidence);
    sums[TOTAL_WEIGHT] += weight;
    sums[SQUARED_WEIGHTS] += weight * weight;
    sums[SQUARED_LEVERAGES] += (weight * confidence) * (weight * confidence);
  }
  reduce_sum(sums, NORMAL_SUM_COUNT, scratch);
}

// Sandwich estimate of the shift's variance from the tiles' scatter, relative to the variance that the weights imply.
INLINE float estimate_error_variance(const float* sums) {
  const float3 inverse = invert_matrix(load_matrix(sums + HESSIAN_MOMENTS));
  const float variance =
      compute_dot(inverse.xy, multiply_matrix_vector(load_matrix(sums + RESIDUAL_SCATTER), inverse.xy)) +
      compute_dot(inverse.yz, multiply_matrix_vector(load_matrix(sums + RESIDUAL_SCATTER), inverse.yz));
  // Rejecting outliers reduces the observed scatter, and so does the fit itself if the tiles are few.
  const float effective_tile_count = sums[TOTAL_WEIGHT] * sums[TOTAL_WEIGHT] / sums[SQUARED_WEIGHTS];
  // Lower bound: a single tile with all the leverage has no scatter.
  const float total_leverage = sums[HESSIAN_MOMENTS] + sums[HESSIAN_MOMENTS + 2];
  return fmax((1.35f + 16 / effective_tile_count) * variance / (inverse.x + inverse.z),
              2.5f * sums[SQUARED_LEVERAGES] / (total_leverage * total_leverage));
}
