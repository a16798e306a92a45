// Robust intensity range of a frame, from the percentiles of a sample of its pixels.

enum { RANGE_SAMPLE_COUNT = 2048 };

// Bitonic sort, ascending.
INLINE void sort_samples(local float* values) {
  for (int run_length = 2; run_length <= RANGE_SAMPLE_COUNT; run_length *= 2) {
    for (int stride = run_length / 2; stride > 0; stride /= 2) {
      local_barrier();
      FOR_EACH_IN_GROUP(pair, RANGE_SAMPLE_COUNT / 2) {
        const int first = 2 * pair - (pair & (stride - 1));
        const float a = values[first];
        const float b = values[first + stride];
        const bool needs_swap = (a > b) == ((first & run_length) == 0);
        values[first] = needs_swap ? b : a;
        values[first + stride] = needs_swap ? a : b;
      }
    }
  }
  local_barrier();
}

INLINE int count_samples_below(local const float* sorted, float limit) {
  int count = 0;
  for (int step = RANGE_SAMPLE_COUNT; step > 0; step /= 2) {
    if (count + step <= RANGE_SAMPLE_COUNT && sorted[count + step - 1] < limit) count += step;
  }
  return count;
}

// Also sets `inner_range` to the percentiles 5 and 95.
INLINE IntensityRange estimate_intensity_range(local const float* sorted, float2* inner_range) {
  IntensityRange range = {0, 1, 1, 0, INFINITY};
  int end = count_samples_below(sorted, INFINITY);
  if (end == 0) return range;
  // A repeated value far above a well illuminated field is the detector's marker for a module gap.
  const float max_value = sorted[end - 1];
  if (end > 16 && sorted[end - 4] == max_value && sorted[end / 4] > 0 && max_value > 8 * sorted[end * 3 / 4]) {
    range.invalid_marker = max_value;
    end = count_samples_below(sorted, max_value);
  }
  // If most pixels are well illuminated, one that reads zero is dead or in a module gap.
  const float quartile = sorted[end / 4];
  range.zero_is_invalid = quartile > 0.2f * sorted[end - 1 - end / 100] && quartile > 0;
  const int begin = range.zero_is_invalid ? count_samples_below(sorted, FLT_MIN) : 0;
  const int tail_count = (end - begin) / 100;
  range.low = sorted[begin + tail_count];
  range.high = sorted[end - 1 - tail_count];
  *inner_range = (float2)(sorted[begin + 5 * tail_count], sorted[end - 1 - 5 * tail_count]);
  // At very low photon counts the percentiles coincide.
  if (range.high == range.low) range.high = sorted[end - 1];
  if (range.high == range.low) range.high += fmax(1, fabs(range.low));
  range.high = fmax(range.high, range.low + 1e-3f * fabs(range.low));
  return range;
}

INLINE int2 get_sample_point(Box box, int index) {
  return (int2)(box.x, box.y) + get_quasirandom_point(index, box.width, box.height);
}

// One work-group per frame.
kernel void measure_intensity_range(global const float* frames, int2 size, int first_frame, global const uchar* mask,
                                    Box box, global IntensityRange* ranges) {
  // Holds the samples, and is then reused as reduction scratch memory.
  local float values[SIZE_WITH_REDUCTION_SCRATCH(RANGE_SAMPLE_COUNT)];
  global const float* image = frames + (first_frame + get_group_id(0)) * size.y * size.x;
  FOR_EACH_IN_GROUP(index, RANGE_SAMPLE_COUNT) {
    const int2 point = get_sample_point(box, index);
    const int pixel_index = point.y * size.x + point.x;
    values[index] = mask[pixel_index] && isfinite(image[pixel_index]) ? image[pixel_index] : INFINITY;
  }
  sort_samples(values);
  float2 inner_range = 0;
  IntensityRange range = estimate_intensity_range(values, &inner_range);

  // A percentile is discontinuous where an object grows to 1% of the field, and the object would appear to change
  // shape. So samples far outside `inner_range` extend the range, in proportion to their fraction of that 1%.
  enum { TAIL_CAPACITY, LOW_EXCESS, HIGH_EXCESS, TAIL_SUM_COUNT };
  float sums[TAIL_SUM_COUNT] = {0};
  const float max_excess = 1000 * (range.high - range.low);
  FOR_EACH_IN_GROUP(index, RANGE_SAMPLE_COUNT) {
    const int2 point = get_sample_point(box, index);
    const int pixel_index = point.y * size.x + point.x;
    const float value =
        mask[pixel_index] ? filter_pixel(image[pixel_index], image, size, point.x, point.y, range) : NAN;
    if (isnan(value)) continue;
    sums[TAIL_CAPACITY] += 0.01f;
    if (fmax(inner_range.x - value, value - inner_range.y) <= inner_range.y - inner_range.x) continue;
    sums[LOW_EXCESS] += clamp(range.low - value, 0.0f, max_excess);
    sums[HIGH_EXCESS] += clamp(value - range.high, 0.0f, max_excess);
  }
  local_barrier();
  reduce_sum(sums, TAIL_SUM_COUNT, values);
  const float effective_low = range.low - sums[LOW_EXCESS] / fmax(sums[TAIL_CAPACITY], 1);
  const float effective_high = range.high + sums[HIGH_EXCESS] / fmax(sums[TAIL_CAPACITY], 1);
  // The logarithm makes absorption additive. A dark background needs a pedestal, or its noise would dominate.
  range.pedestal = fmax(0, 0.5f * (effective_high - effective_low) - effective_low);
  if (LOCAL_ID == 0) ranges[get_group_id(0)] = range;
}
