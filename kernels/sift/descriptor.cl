// SIFT orientation and descriptor. Histograms are accumulated in fixed point, so results do not depend on the order of
// the additions.

enum { ORIENTATION_BIN_COUNT = 36, ORIENTATION_PATCH_SIZE = 11, DESCRIPTOR_PATCH_SIZE = 16 };
#define HISTOGRAM_FIXED_POINT_SCALE 262144.0f

// Gaussian windows, with a sigma of 1.5 keypoint sigmas and of half the descriptor's width respectively.
constant float orientation_window[ORIENTATION_PATCH_SIZE] = {0.029f, 0.103f, 0.278f, 0.566f, 0.867f, 1,
                                                             0.867f, 0.566f, 0.278f, 0.103f, 0.029f};
constant float descriptor_window[DESCRIPTOR_PATCH_SIZE] = {0.644f, 0.719f, 0.790f, 0.854f, 0.909f, 0.952f,
                                                           0.983f, 0.998f, 0.998f, 0.983f, 0.952f, 0.909f,
                                                           0.854f, 0.790f, 0.719f, 0.644f};

// Approximate atan2 in revolutions, from 0 to 1, accurate to 0.001.
INLINE float approximate_direction(float2 vector) {
  const float x = fabs(vector.x);
  const float y = fabs(vector.y);
  const float ratio = (x < y ? x : y) / ((x < y ? y : x) + 1e-20f);
  float revolutions = ratio * (0.125f + 0.04345f * (1 - ratio));
  revolutions = y > x ? 0.25f - revolutions : revolutions;
  revolutions = vector.x < 0 ? 0.5f - revolutions : revolutions;
  return vector.y < 0 ? 1 - revolutions : revolutions;
}

// Samples a square of `patch_size` samples per row, plus a border for the gradients. `step` is the vector between
// adjacent samples of a row.
INLINE void sample_patch(global const float* image, int2 size, float2 centre, float2 step, int patch_size,
                         local float* patch) {
  FOR_EACH_IN_GROUP(index, (patch_size + 2) * (patch_size + 2)) {
    const float offset_x = index % (patch_size + 2) - 0.5f * (patch_size + 1);
    const float offset_y = index / (patch_size + 2) - 0.5f * (patch_size + 1);
    patch[index] =
        sample_bilinear_clamped(image, size, centre + offset_x * step + offset_y * (float2)(-step.y, step.x));
  }
}

INLINE float2 compute_patch_gradient(local const float* patch, int patch_size, int column, int row) {
  local const float* centre = patch + (row + 1) * (patch_size + 2) + column + 1;
  return (float2)(centre[1] - centre[-1], centre[patch_size + 2] - centre[-patch_size - 2]);
}

INLINE float compute_scaled_magnitude(float2 gradient) {
  return HISTOGRAM_FIXED_POINT_SCALE * sqrt(gradient.x * gradient.x + gradient.y * gradient.y);
}

INLINE float compute_smoothed_bin(local const int* histogram, int bin) {
#define BIN(offset) (float)histogram[(bin + (offset) + ORIENTATION_BIN_COUNT) % ORIENTATION_BIN_COUNT]
  return BIN(-2) + BIN(2) + 4 * (BIN(-1) + BIN(1)) + 6 * BIN(0);
#undef BIN
}

INLINE float find_orientation(local const float* patch, local int* histogram, local float2* scratch) {
  FOR_EACH_IN_GROUP(bin, ORIENTATION_BIN_COUNT) histogram[bin] = 0;
  local_barrier();
  FOR_EACH_IN_GROUP(index, ORIENTATION_PATCH_SIZE * ORIENTATION_PATCH_SIZE) {
    const int column = index % ORIENTATION_PATCH_SIZE;
    const int row = index / ORIENTATION_PATCH_SIZE;
    const float2 gradient = compute_patch_gradient(patch, ORIENTATION_PATCH_SIZE, column, row);
    const float magnitude = compute_scaled_magnitude(gradient) * orientation_window[column] * orientation_window[row];
    const float bin = approximate_direction(gradient) * ORIENTATION_BIN_COUNT;
    const int lower_bin = (int)bin;
    add_local_atomic(&histogram[lower_bin % ORIENTATION_BIN_COUNT], (int)(magnitude * (lower_bin + 1 - bin)));
    add_local_atomic(&histogram[(lower_bin + 1) % ORIENTATION_BIN_COUNT], (int)(magnitude * (bin - lower_bin)));
  }
  local_barrier();
  float2 best = -1;
  FOR_EACH_IN_GROUP(bin, ORIENTATION_BIN_COUNT) {
    const float bin_value = compute_smoothed_bin(histogram, bin);
    if (bin_value > best.x) best = (float2)(bin_value, bin);
  }
  best = reduce_argmax(best, scratch);
  const float previous = compute_smoothed_bin(histogram, (int)best.y - 1);
  const float next = compute_smoothed_bin(histogram, (int)best.y + 1);
  local_barrier();
  return (best.y + 0.5f * (next - previous) / (2 * best.x - previous - next + 1)) *
         (2 * M_PI_F / ORIENTATION_BIN_COUNT);
}

// 4 x 4 spatial cells of 8 orientation bins, with trilinear interpolation of each sample.
INLINE void accumulate_descriptor(local const float* patch, local int* histogram) {
  FOR_EACH_IN_GROUP(bin, DESCRIPTOR_BYTES) histogram[bin] = 0;
  local_barrier();
  FOR_EACH_IN_GROUP(index, DESCRIPTOR_PATCH_SIZE * DESCRIPTOR_PATCH_SIZE) {
    // Adjacent work-items process different cells, so that their atomic additions seldom conflict.
    const int column = index % 4 * 4 + index / 16 % 4;
    const int row = index / 4 % 4 * 4 + index / 64;
    const float2 gradient = compute_patch_gradient(patch, DESCRIPTOR_PATCH_SIZE, column, row);
    const float magnitude = compute_scaled_magnitude(gradient) * descriptor_window[column] * descriptor_window[row];
    const float direction = approximate_direction(gradient) * 8;
    const int lower_bin = (int)direction;
#pragma unroll
    for (int corner = 0; corner < 4; ++corner) {
      const int x = (column + 2) / 4 - 1 + corner % 2;
      const int y = (row + 2) / 4 - 1 + corner / 2;
      if (x < 0 || y < 0 || x > 3 || y > 3) continue;
      const float cell_weight = magnitude * (1 - fabs((column - 1.5f) / 4 - x)) * (1 - fabs((row - 1.5f) / 4 - y));
      add_local_atomic(&histogram[(y * 4 + x) * 8 + lower_bin % 8], (int)(cell_weight * (lower_bin + 1 - direction)));
      add_local_atomic(&histogram[(y * 4 + x) * 8 + (lower_bin + 1) % 8], (int)(cell_weight * (direction - lower_bin)));
    }
  }
  local_barrier();
}

INLINE float compute_clipped_norm(local const int* histogram, float limit, local float* scratch) {
  float sum = 0;
  FOR_EACH_IN_GROUP(bin, DESCRIPTOR_BYTES) {
    const float value = fmin((float)histogram[bin], limit);
    sum += value * value;
  }
  reduce_sum(&sum, 1, scratch);
  return sqrt(sum);
}

// Work-groups: keypoints, frames.
kernel void compute_descriptors(global const float* restrict gaussians, Octaves octaves,
                                global const uint2* restrict selected, global const int* restrict keypoint_counts,
                                global Keypoint* restrict keypoints, global uchar* restrict descriptors) {
  local float patch[(DESCRIPTOR_PATCH_SIZE + 2) * (DESCRIPTOR_PATCH_SIZE + 2)];
  local int histogram[DESCRIPTOR_BYTES];
  local float2 argmax_scratch[SMALL_GROUP_SIZE];
  local float sum_scratch[REDUCTION_SCRATCH_SIZE(SMALL_GROUP_SIZE)];
  const int frame_index = get_group_id(1);
  if (get_group_id(0) >= keypoint_counts[frame_index]) return;
  const int slot = frame_index * MAX_KEYPOINTS + get_group_id(0);
  const int entry = selected[slot].y & 0xff;
  int octave_index = octaves.octave_count - 1;
  while (octaves.octave[octave_index].first_cell > selected[slot].x) --octave_index;
  const Plane plane = octaves.octave[octave_index].plane;
  const int cell = selected[slot].x - octaves.octave[octave_index].first_cell;
  const int x =
      cell % divide_round_up(plane.width, KEYPOINT_CELL_SIZE) * KEYPOINT_CELL_SIZE + entry % KEYPOINT_CELL_SIZE;
  const int y = cell / divide_round_up(plane.width, KEYPOINT_CELL_SIZE) * KEYPOINT_CELL_SIZE +
                entry / KEYPOINT_CELL_SIZE % KEYPOINT_CELL_SIZE;
  const int scale = entry >> 6;
  global const float* gaussian = GET_IMAGE(gaussians, plane, frame_index) + scale * plane.width * plane.height;
  const float4 offset = refine_extremum(gaussian + y * plane.width + x, plane.width, plane.width * plane.height);
  const float2 centre = (float2)(x, y) + offset.xy;
  const float sigma = scale_to_sigma(scale + offset.z);

  sample_patch(gaussian, GET_PLANE_SIZE(plane), centre, (float2)(0.8f * sigma, 0), ORIENTATION_PATCH_SIZE, patch);
  const float angle = find_orientation(patch, histogram, argmax_scratch);
  sample_patch(gaussian, GET_PLANE_SIZE(plane), centre, 0.75f * sigma * (float2)(cos(angle), sin(angle)),
               DESCRIPTOR_PATCH_SIZE, patch);
  accumulate_descriptor(patch, histogram);

  // Clipping prevents one strong edge from dominating the descriptor.
  const float limit = 0.2f * compute_clipped_norm(histogram, INFINITY, sum_scratch);
  const float byte_scale = 512 / (compute_clipped_norm(histogram, limit, sum_scratch) + 1);
  float squared_norm = 0;
  FOR_EACH_IN_GROUP(bin, DESCRIPTOR_BYTES) {
    const int value = min((int)(fmin((float)histogram[bin], limit) * byte_scale + 0.5f), 255);
    descriptors[slot * DESCRIPTOR_BYTES + bin] = value;
    squared_norm += value * value;
  }
  reduce_sum(&squared_norm, 1, sum_scratch);
  const Keypoint keypoint = {centre.x * (1 << octave_index), centre.y * (1 << octave_index),
                             sigma * (1 << octave_index), angle, (int)squared_norm};
  if (LOCAL_ID == 0) keypoints[slot] = keypoint;
}
