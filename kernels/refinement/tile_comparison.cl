// Per-tile Gauss-Newton terms (Hessian and cost gradient) of the reference and a warped frame.

// A tile is staged through local memory in square patches.
enum { PATCH_SIZE = 32, PATCH_PITCH = (PATCH_SIZE + 2 + LANES - 1) / LANES * LANES };
enum {
  SUM_PIXEL_COUNT,
  SUM_REFERENCE_ENERGY,
  SUM_FRAME_ENERGY,
  SUM_CROSS_ENERGY,
  SUM_REFERENCE_GRADIENT,
  SUM_FRAME_GRADIENT,
  SUM_CENTROID_X,
  SUM_CENTROID_Y,
  SUM_HESSIAN_XX,
  SUM_HESSIAN_XY,
  SUM_HESSIAN_YY,
  SUM_COST_GRADIENT_X,
  SUM_COST_GRADIENT_Y,
  TILE_SUM_COUNT
};

INLINE int count_tile_columns(Level level) { return divide_round_up(level.plane.width, level.tile_size); }
INLINE int count_tiles(Level level) {
  return count_tile_columns(level) * divide_round_up(level.plane.height, level.tile_size);
}

// Loads a patch of both images, with a border of one pixel for the gradients.
INLINE void load_patch(global const float* reference, global const float* band, int2 size, int2 corner, int patch_size,
                       Motion motion, local float* reference_patch, local float* frame_patch) {
  const int vectors_per_row = divide_round_up(patch_size + 2, LANES);
  const float rows_per_vector = 1.0f / vectors_per_row;
  FOR_EACH_IN_GROUP(index, (patch_size + 2) * vectors_per_row) {
    const int row = (int)((index + 0.5f) * rows_per_vector);
    const int column = (index - row * vectors_per_row) * LANES;
    const int x = corner.x - 1 + column;
    const int y = corner.y - 1 + row;
    store_lanes(load_lanes_or_nan(reference, size, x, y), reference_patch + row * PATCH_PITCH + column);
    store_lanes(sample_bicubic_lanes(band, size, motion, x, y, make_b_spline_filter()),
                frame_patch + row * PATCH_PITCH + column);
  }
}

// `position` is relative to the tile. Only the first `lane_count` lanes are inside the patch. r is the reference, f the
// frame, and rx, ry, fx, fy are their central differences.
INLINE void accumulate_pixels(floatv* sums, local const float* reference_pixel, local const float* frame_pixel,
                              int2 position, int lane_count) {
  floatv r = load_lanes(reference_pixel);
  floatv f = load_lanes(frame_pixel);
  floatv rx = 0.5f * (load_lanes(reference_pixel + 1) - load_lanes(reference_pixel - 1));
  floatv ry = 0.5f * (load_lanes(reference_pixel + PATCH_PITCH) - load_lanes(reference_pixel - PATCH_PITCH));
  floatv fx = 0.5f * (load_lanes(frame_pixel + 1) - load_lanes(frame_pixel - 1));
  floatv fy = 0.5f * (load_lanes(frame_pixel + PATCH_PITCH) - load_lanes(frame_pixel - PATCH_PITCH));
  const floatv nan_check = r + rx + ry + f + fx + fy;
  const intv is_valid = nan_check == nan_check && get_lane_indices() < lane_count;
  r = is_valid ? r : 0;
  f = is_valid ? f : 0;
  rx = is_valid ? rx : 0;
  ry = is_valid ? ry : 0;
  fx = is_valid ? fx : 0;
  fy = is_valid ? fy : 0;
  const floatv squared_gradient = rx * rx + ry * ry;
  sums[SUM_PIXEL_COUNT] += is_valid ? (floatv)1 : 0;
  sums[SUM_REFERENCE_ENERGY] += r * r;
  sums[SUM_FRAME_ENERGY] += f * f;
  sums[SUM_CROSS_ENERGY] += r * f;
  sums[SUM_REFERENCE_GRADIENT] += squared_gradient;
  sums[SUM_FRAME_GRADIENT] += fx * fx + fy * fy;
  sums[SUM_CENTROID_X] += squared_gradient * (position.x + get_lane_indices());
  sums[SUM_CENTROID_Y] += squared_gradient * (float)position.y;
  // Cross products of the two images' gradients avoid the noise bias of squared gradients.
  sums[SUM_HESSIAN_XX] += rx * fx;
  sums[SUM_HESSIAN_XY] += 0.5f * (rx * fy + ry * fx);
  sums[SUM_HESSIAN_YY] += ry * fy;
  // This form is 0 wherever f is a multiple of r, so no gain has to be fitted.
  sums[SUM_COST_GRADIENT_X] += 0.5f * (r * fx - f * rx);
  sums[SUM_COST_GRADIENT_Y] += 0.5f * (r * fy - f * ry);
}

INLINE Tile summarise_tile(const float* sums, int2 corner, int tile_size) {
  // Central differences underestimate gradients, and the Hessian has two such factors where the cost gradient has one.
  const float gradient_correction = 0.9f;
  const float gradient_energy = sqrt(sums[SUM_REFERENCE_GRADIENT]) * sqrt(sums[SUM_FRAME_GRADIENT]);
  const Tile empty = {0};
  const Tile tile = {sums[SUM_PIXEL_COUNT],
                     sums[SUM_REFERENCE_ENERGY],
                     sums[SUM_FRAME_ENERGY],
                     sums[SUM_CROSS_ENERGY],
                     gradient_energy,
                     sums[SUM_HESSIAN_XX] / gradient_energy,
                     sums[SUM_HESSIAN_XY] / gradient_energy,
                     sums[SUM_HESSIAN_YY] / gradient_energy,
                     gradient_correction * sums[SUM_COST_GRADIENT_X] / gradient_energy,
                     gradient_correction * sums[SUM_COST_GRADIENT_Y] / gradient_energy,
                     corner.x + sums[SUM_CENTROID_X] / sums[SUM_REFERENCE_GRADIENT],
                     corner.y + sums[SUM_CENTROID_Y] / sums[SUM_REFERENCE_GRADIENT]};
  return sums[SUM_PIXEL_COUNT] >= tile_size * tile_size / 4 && gradient_energy > 1e-12f * sums[SUM_PIXEL_COUNT] ? tile
                                                                                                                : empty;
}

// Work-groups: up to MAX_TILE_GROUPS, fits. Each fit is evaluated on its current `level`.
kernel void compare_tiles(global const float* restrict reference, global const float* restrict bands, FitLayout layout,
                          global const Fit* restrict fits, global Tile* restrict tiles,
                          global float* restrict correlations) {
  local float reference_patch[(PATCH_SIZE + 2) * PATCH_PITCH];
  local float frame_patch[(PATCH_SIZE + 2) * PATCH_PITCH];
  local float scratch[REDUCTION_SCRATCH_SIZE(TILE_GROUP_SIZE)];
  global const Fit* fit = fits + get_group_id(1);
  if (fit->level < 0) return;
  const Level level = layout.levels.level[fit->level];
  const int patch_size = min(level.tile_size, PATCH_SIZE);
  const int patches_per_row = level.tile_size / patch_size;
  const int row_shift = 31 - clz(divide_round_up(patch_size, LANES));
  Motion motion = fit->motion;
  motion.x /= 1 << fit->level;
  motion.y /= 1 << fit->level;
  for (int index = get_group_id(0); index < count_tiles(level); index += get_num_groups(0)) {
    const int2 corner = (int2)(index % count_tile_columns(level), index / count_tile_columns(level)) * level.tile_size;
    floatv lane_sums[TILE_SUM_COUNT] = {0};
    for (int patch_index = 0; patch_index < patches_per_row * patches_per_row; ++patch_index) {
      const int2 offset = (int2)(patch_index % patches_per_row, patch_index / patches_per_row) * patch_size;
      load_patch(reference + level.plane.offset, GET_IMAGE(bands, level.plane, fit->frame_index),
                 GET_PLANE_SIZE(level.plane), corner + offset, patch_size, motion, reference_patch, frame_patch);
      local_barrier();
      FOR_EACH_IN_GROUP(item, patch_size << row_shift) {
        const int2 position = (int2)((item & ((1 << row_shift) - 1)) * LANES, item >> row_shift);
        const int pixel_index = (position.y + 1) * PATCH_PITCH + position.x + 1;
        accumulate_pixels(lane_sums, reference_patch + pixel_index, frame_patch + pixel_index, offset + position,
                          patch_size - position.x);
      }
      local_barrier();
    }
    float sums[TILE_SUM_COUNT];
#pragma unroll
    for (int term = 0; term < TILE_SUM_COUNT; ++term) sums[term] = sum_lanes(lane_sums[term]);
    reduce_sum(sums, TILE_SUM_COUNT, scratch);
    if (LOCAL_ID != 0) continue;
    const Tile tile = summarise_tile(sums, corner, level.tile_size);
    tiles[get_group_id(1) * layout.tiles_per_fit + index] = tile;
    if (fit->level == layout.comparison_level) {
      // A truncated tile covers different pixels in each fit, so its correlations are not comparable.
      const bool is_complete = tile.pixel_count > 0.9f * level.tile_size * level.tile_size;
      correlations[get_group_id(1) * layout.comparison_tile_count + index] =
          is_complete ? tile.cross_energy / (sqrt(tile.reference_energy) * sqrt(tile.frame_energy)) : NAN;
    }
  }
}

// Work-groups: row segments, rows. Applies to the reference the B-spline smoothing that sampling applies to frames.
kernel void smooth_reference(global const float* restrict bands, Plane plane, int frame_index,
                             global float* restrict smoothed_reference) {
  const int y = get_group_id(1);
  FOR_EACH_IN_SEGMENT(x, plane.width) {
    const SamplePosition position = {x, y, 0, 0};
    smoothed_reference[plane.offset + y * plane.width + x] =
        sample_bicubic(GET_IMAGE(bands, plane, frame_index), GET_PLANE_SIZE(plane), position, make_b_spline_filter());
  }
}
