// Sub-pixel interpolation. NaN marks an invalid pixel.

INLINE float2 compute_displacement(Motion motion, float2 point) {
  return (float2)(motion.xx * point.x + motion.xy * point.y + motion.x,
                  motion.yx * point.x + motion.yy * point.y + motion.y);
}

INLINE int floor_to_int(float value) {
  const int truncated = (int)value;
  return truncated - (value < (float)truncated);
}

// A sub-pixel position: its floor, and its fractional part.
typedef struct {
  int x, y;
  float fraction_x, fraction_y;
} SamplePosition;

INLINE SamplePosition transform_pixel(Motion motion, int x, int y) {
  // The bounds are far outside any frame but fit an int. NaN gets the lower bound.
  const float2 unclamped_shift = compute_displacement(motion, (float2)(x, y));
  const float2 bounded_below = unclamped_shift > -1e6f ? unclamped_shift : (float2)-1e6f;
  const float2 shift = bounded_below < 1e6f ? bounded_below : (float2)1e6f;
  const int floor_x = floor_to_int(shift.x);
  const int floor_y = floor_to_int(shift.y);
  const SamplePosition position = {x + floor_x, y + floor_y, shift.x - floor_x, shift.y - floor_y};
  return position;
}

INLINE bool has_4x4_support(SamplePosition position, int width, int height) {
  return position.x >= 1 && position.y >= 1 && position.x < width - 2 && position.y < height - 2;
}

// The weights of four taps, as polynomials in the offset from the second tap.
typedef struct {
  float4 degree_3, degree_2, degree_1, degree_0;
} CubicFilter;

INLINE CubicFilter make_catmull_rom_filter(void) {
  const CubicFilter filter = {(float4)(-0.5f, 1.5f, -1.5f, 0.5f), (float4)(1, -2.5f, 2, -0.5f),
                              (float4)(-0.5f, 0, 0.5f, 0), (float4)(0, 1, 0, 0)};
  return filter;
}

// Smooths slightly but, unlike an interpolating filter, equally at every sub-pixel offset, which keeps a fit unbiased.
INLINE CubicFilter make_b_spline_filter(void) {
  const float sixth = 1.0f / 6;
  const CubicFilter filter = {(float4)(-sixth, 0.5f, -0.5f, sixth), (float4)(0.5f, -1, 0.5f, 0),
                              (float4)(-0.5f, 0, 0.5f, 0), (float4)(sixth, 4 * sixth, sixth, 0)};
  return filter;
}

#define EVALUATE_CUBIC(filter, taps, t)                                                             \
  ((((filter).degree_3.taps * (t) + (filter).degree_2.taps) * (t) + (filter).degree_1.taps) * (t) + \
   (filter).degree_0.taps)

// Returns NaN unless all 16 neighbours are valid.
INLINE float sample_bicubic(global const float* image, int2 size, SamplePosition position, CubicFilter filter) {
  if (!has_4x4_support(position, size.x, size.y)) return NAN;
  global const float* corner = image + (position.y - 1) * size.x + position.x - 1;
  const float4 weights_y = EVALUATE_CUBIC(filter, xyzw, position.fraction_y);
  const float4 columns = weights_y.x * vload4(0, corner) + weights_y.y * vload4(0, corner + size.x) +
                         weights_y.z * vload4(0, corner + 2 * size.x) + weights_y.w * vload4(0, corner + 3 * size.x);
  const float4 terms = columns * EVALUATE_CUBIC(filter, xyzw, position.fraction_x);
  return (terms.x + terms.y) + (terms.z + terms.w);
}

// sample_bicubic for LANES pixels starting at (`x`, `y`). Uses vector loads in the usual case that all have the same
// integer shift.
INLINE floatv sample_bicubic_lanes(global const float* image, int2 size, Motion motion, int x, int y,
                                   CubicFilter filter) {
  const SamplePosition first = transform_pixel(motion, x, y);
  const SamplePosition last = transform_pixel(motion, x + LANES - 1, y);
  if (LANES == 1 || last.x != first.x + LANES - 1 || last.y != first.y ||
      !has_4x4_support(first, size.x - LANES + 1, size.y)) {
    float lanes[LANES];
    for (int lane = 0; lane < LANES; ++lane)
      lanes[lane] = sample_bicubic(image, size, transform_pixel(motion, x + lane, y), filter);
    return load_lanes(lanes);
  }
  const floatv fraction_x = first.fraction_x + motion.xx * get_lane_indices();
  const floatv fraction_y = first.fraction_y + motion.yx * get_lane_indices();
  const floatv weights_x[4] = {EVALUATE_CUBIC(filter, x, fraction_x), EVALUATE_CUBIC(filter, y, fraction_x),
                               EVALUATE_CUBIC(filter, z, fraction_x), EVALUATE_CUBIC(filter, w, fraction_x)};
  const floatv weights_y[4] = {EVALUATE_CUBIC(filter, x, fraction_y), EVALUATE_CUBIC(filter, y, fraction_y),
                               EVALUATE_CUBIC(filter, z, fraction_y), EVALUATE_CUBIC(filter, w, fraction_y)};
  floatv sum = 0;
#pragma unroll
  for (int row = 0; row < 4; ++row) {
    global const float* left = image + (first.y - 1 + row) * size.x + first.x - 1;
    sum += weights_y[row] * (weights_x[0] * load_lanes(left) + weights_x[1] * load_lanes(left + 1) +
                             weights_x[2] * load_lanes(left + 2) + weights_x[3] * load_lanes(left + 3));
  }
  return sum;
}

INLINE float sample_nearest(global const float* image, int2 size, SamplePosition position) {
  return load_pixel_or_nan(image, size, position.x + (position.fraction_x >= 0.5f),
                           position.y + (position.fraction_y >= 0.5f));
}

// The weights are renormalised over the valid neighbours. The result is invalid if the nearest pixel is.
INLINE float sample_bilinear(global const float* image, int2 size, SamplePosition position) {
  const float nearest = sample_nearest(image, size, position);
  if (!isfinite(nearest)) return nearest;
  float sum = 0;
  float weight_sum = 0;
  for (int corner = 0; corner < 4; ++corner) {
    const float value = load_pixel_or_nan(image, size, position.x + corner % 2, position.y + corner / 2);
    const float weight = (corner % 2 ? position.fraction_x : 1 - position.fraction_x) *
                         (corner / 2 ? position.fraction_y : 1 - position.fraction_y);
    if (isfinite(value)) {
      sum += weight * value;
      weight_sum += weight;
    }
  }
  return sum / weight_sum;
}

// Replicates the edge pixels.
INLINE float sample_bilinear_clamped(global const float* image, int2 size, float2 point) {
  const float x = clamp(point.x, 0.0f, size.x - 1.0f);
  const float y = clamp(point.y, 0.0f, size.y - 1.0f);
  const int left = (int)x;
  const int top = (int)y;
  const int right = min(left + 1, size.x - 1);
  global const float* upper = image + top * size.x;
  global const float* lower = image + min(top + 1, size.y - 1) * size.x;
  const float above = upper[left] + (x - left) * (upper[right] - upper[left]);
  const float below = lower[left] + (x - left) * (lower[right] - lower[left]);
  return above + (y - top) * (below - above);
}
