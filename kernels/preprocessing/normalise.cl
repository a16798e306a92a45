// Dark and flat-field correction, zinger removal, cropping and binning of raw frames.

typedef struct {
  RawLayout layout;
  RawEntry entry;
  global const uchar* raw;
  global const float* dark;            // NaN where masked
  global const float* flat_responses;  // flat - flat_dark, followed by that of the later flat
} RawSource;

// Decodes IEEE 754 binary64 manually, because many devices have no double type.
INLINE float decode_float64(ulong bits) {
  const int exponent = (int)(bits >> 52) & 0x7ff;
  const ulong fraction = bits & ((1UL << 52) - 1);
  const float magnitude =
      exponent == 0x7ff && fraction != 0 ? NAN : ldexp((float)(fraction | 1UL << 52), exponent - 1075);
  return bits >> 63 ? -magnitude : magnitude;
}

#define RETURN_INTEGER_PIXEL(type, maximum)                                             \
  {                                                                                     \
    const type value = ((global const type*)source->raw)[index];                        \
    return source->entry.maximum_is_invalid && value == (maximum) ? NAN : (float)value; \
  }

INLINE float load_raw_pixel(const RawSource* source, int index) {
  switch (source->layout.pixel_type) {
    case UINT8:
      RETURN_INTEGER_PIXEL(uchar, UCHAR_MAX)
    case UINT16:
      RETURN_INTEGER_PIXEL(ushort, USHRT_MAX)
    case UINT32:
      RETURN_INTEGER_PIXEL(uint, UINT_MAX)
    case INT8:
      RETURN_INTEGER_PIXEL(char, CHAR_MAX)
    case INT16:
      RETURN_INTEGER_PIXEL(short, SHRT_MAX)
    case INT32:
      RETURN_INTEGER_PIXEL(int, INT_MAX)
    case FLOAT32:
      return ((global const float*)source->raw)[index];
    default:
      return decode_float64(((global const ulong*)source->raw)[index]);
  }
}

// The lower median of the valid pixels in the 3 x 3 block around (x, y).
static float compute_median_3x3(const RawSource* source, int x, int y) {
  float sorted[9];
  int count = 0;
  for (int row = max(y - 1, 0); row < min(y + 2, source->layout.height); ++row) {
    for (int column = max(x - 1, 0); column < min(x + 2, source->layout.width); ++column) {
      const int index = row * source->layout.width + column;
      const float value = load_raw_pixel(source, index) - source->dark[index];
      if (isnan(value)) continue;
      int insert_index = count++;
      for (; insert_index > 0 && sorted[insert_index - 1] > value; --insert_index)
        sorted[insert_index] = sorted[insert_index - 1];
      sorted[insert_index] = value;
    }
  }
  return sorted[(count - 1) / 2];
}

INLINE float normalise_pixel(const RawSource* source, int x, int y) {
  const RawLayout layout = source->layout;
  const int index = y * layout.width + x;
  // Loaded first, so that the latencies of the three reads overlap.
  const float dark = source->dark[index];
  float flat_response = source->flat_responses[index];
  float signal = load_raw_pixel(source, index) - dark;
  if (layout.zinger_threshold > 0 && !isnan(signal)) {
    const float median = compute_median_3x3(source, x, y);
    if (signal - median > layout.zinger_threshold) signal = median;
  }
  if (layout.blends_flats)
    flat_response += source->entry.later_flat_weight *
                     (source->flat_responses[layout.width * layout.height + index] - flat_response);
  return flat_response > 0 ? signal / flat_response : NAN;
}

// One work-group per frame. Sets the entry's `gain` so that the mean of `region` becomes 1, unless that mean is not
// positive (no beam).
kernel void measure_region_gain(global const uchar* raw_buffer, RawLayout layout, global RawEntry* entries,
                                global const float* dark, global const float* flat_responses, Box region) {
  local float scratch[REDUCTION_SCRATCH_SIZE(MAX_GROUP)];
  const RawEntry entry = entries[get_group_id(0)];
  const RawSource source = {layout, entry, raw_buffer + (size_t)entry.slot * layout.slot_bytes_256 * 256, dark,
                            flat_responses};
  float sums[2] = {0, 0};
  for (int y = region.y; y < region.y + region.height; ++y) {
    float2 row_sums = 0;
    FOR_EACH_IN_GROUP(x, region.width) {
      const float value = normalise_pixel(&source, region.x + x, y);
      if (isfinite(value)) row_sums += (float2)(value, 1);
    }
    sums[0] += row_sums.x;
    sums[1] += row_sums.y;
  }
  reduce_sum(sums, 2, scratch);
  global_barrier();
  if (LOCAL_ID == 0 && sums[0] > 0) entries[get_group_id(0)].gain = sums[1] / sums[0];
}

// Work-groups: row segments, frames, output rows. In this order, a row's calibration stays in cache for all frames of a
// batch.
kernel void normalise_frames(global const uchar* restrict raw_buffer, RawLayout layout,
                             global const RawEntry* restrict entries, global const float* restrict dark,
                             global const float* restrict flat_responses, Box roi, int2 binning, int is_sum_binning,
                             global float* restrict frames, int2 size) {
  const int y = get_group_id(2);
  const RawEntry entry = entries[get_group_id(1)];
  const RawSource source = {layout, entry, raw_buffer + (size_t)entry.slot * layout.slot_bytes_256 * 256, dark,
                            flat_responses};
  global float* output = frames + (get_group_id(1) * size.y + y) * size.x;
  if (binning.x == 1 && binning.y == 1) {
    FOR_EACH_IN_SEGMENT(x, size.x) output[x] = entry.gain * normalise_pixel(&source, roi.x + x, roi.y + y);
    return;
  }
  const int row_count = min(binning.y, roi.height - y * binning.y);
  FOR_EACH_IN_SEGMENT(x, size.x) {
    const int column_count = min(binning.x, roi.width - x * binning.x);
    float sum = 0;
    int valid_count = 0;
    for (int row = 0; row < row_count; ++row) {
      float row_sum = 0;
      for (int column = 0; column < column_count; ++column) {
        const float value = normalise_pixel(&source, roi.x + x * binning.x + column, roi.y + y * binning.y + row);
        row_sum += isnan(value) ? 0 : value;
        valid_count += !isnan(value);
      }
      sum += row_sum;
    }
    // Skips the division if possible, so that the sum of a fully valid bin has no extra rounding error.
    const float output_scale = is_sum_binning ? binning.x * binning.y : 1;
    output[x] = entry.gain * (valid_count == output_scale ? sum : sum * output_scale / valid_count);
  }
}
