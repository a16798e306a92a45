// Removal of dead pixels, module gaps and isolated outliers.

// The point spread function extends a real feature to its neighbours. One neighbour may be an outlier too, so two must
// exceed 0.3 of the amplitude.
static bool is_isolated_outlier(global const float* image, int2 size, int x, int y, float baseline) {
  const float amplitude = image[y * size.x + x] - baseline;
  int similar_count = 0;
  for (int row = y - 1; row <= y + 1; ++row) {
    for (int column = x - 1; column <= x + 1; ++column) {
      similar_count += (load_pixel_or_nan(image, size, column, row) - baseline) / amplitude > 0.3f;
    }
  }
  return similar_count < 3;
}

// Returns `value`, or NaN for a dead pixel, a module gap, or an isolated outlier such as a zinger.
INLINE float filter_pixel(float value, global const float* image, int2 size, int x, int y, IntensityRange range) {
  const float margin = 0.5f * (range.high - range.low);
  if ((range.zero_is_invalid && value <= 0) || value == range.invalid_marker) return NAN;
  if (value <= range.high + margin && value >= range.low - margin) return value;
  if (!isfinite(value) || is_isolated_outlier(image, size, x, y, value > range.high ? range.high : range.low))
    return NAN;
  return value;
}

// Work-groups: row segments, rows. Copies one frame, with NaN for the pixels that `mask` or filter_pixel excludes.
kernel void mask_invalid_pixels(global const float* restrict frames, int2 size, int frame_index,
                                global const uchar* restrict mask, global const IntensityRange* restrict ranges,
                                global float* restrict output) {
  const int y = get_group_id(1);
  global const float* image = frames + (size_t)frame_index * size.y * size.x;
  FOR_EACH_IN_SEGMENT(x, size.x) {
    const int pixel_index = y * size.x + x;
    output[pixel_index] =
        mask[pixel_index] ? filter_pixel(image[pixel_index], image, size, x, y, ranges[frame_index]) : NAN;
  }
}
