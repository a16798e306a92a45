// Gaussian scale space. Each image of an octave is blurred directly from its base image, so one launch computes all.

enum { BLUR_PITCH = BLUR_BLOCK_WIDTH + 2 * BLUR_HALO, BLUR_ROWS_PER_ITEM = 8 };

typedef struct {
  global const float* image;
  global float* output;
  global float* decimated_output;  // may be null
  int2 size;
  int left, top;
} BlurBlock;

// Each work-item filters BLUR_ROWS_PER_ITEM rows, so that it reads each pixel once for all of them.
INLINE void blur_vertically(BlurBlock block, const float* weights, const int radius, local float* columns) {
  FOR_EACH_IN_GROUP(index, BLUR_BLOCK_HEIGHT / BLUR_ROWS_PER_ITEM * BLUR_PITCH / LANES) {
    const int column = index * LANES % BLUR_PITCH;
    const int first_row = index * LANES / BLUR_PITCH * BLUR_ROWS_PER_ITEM;
    const int x = block.left - BLUR_HALO + column;
    if (x < 0 || x >= block.size.x || column + LANES <= BLUR_HALO - radius || column >= BLUR_PITCH - BLUR_HALO + radius)
      continue;
    floatv sums[BLUR_ROWS_PER_ITEM] = {0};
#pragma unroll
    for (int row_offset = -radius; row_offset < BLUR_ROWS_PER_ITEM + radius; ++row_offset) {
      const floatv pixel =
          load_lanes(block.image + clamp(block.top + first_row + row_offset, 0, block.size.y - 1) * block.size.x + x);
#pragma unroll
      for (int row = 0; row < BLUR_ROWS_PER_ITEM; ++row) {
        const int tap_index = row_offset < row ? row - row_offset : row_offset - row;
        if (tap_index <= radius) sums[row] += weights[tap_index] * pixel;
      }
    }
#pragma unroll
    for (int row = 0; row < BLUR_ROWS_PER_ITEM; ++row)
      store_lanes(sums[row], &columns[(first_row + row) * BLUR_PITCH + column]);
  }
}

INLINE void replicate_edges(BlurBlock block, int radius, local float* columns) {
  const int last_column = block.size.x - 1 - block.left;
  if (block.left > 0 && last_column >= BLUR_BLOCK_WIDTH + radius) return;
  FOR_EACH_IN_GROUP(index, BLUR_BLOCK_HEIGHT * BLUR_HALO) {
    local float* row = &columns[index / BLUR_HALO * BLUR_PITCH + BLUR_HALO];
    const int offset = 1 + index % BLUR_HALO;
    if (block.left == 0) row[-offset] = row[0];
    if (last_column + offset < BLUR_BLOCK_WIDTH + radius) row[last_column + offset] = row[last_column];
  }
}

INLINE void blur_horizontally(BlurBlock block, const float* weights, const int radius, local const float* columns) {
  FOR_EACH_IN_GROUP(index, BLUR_BLOCK_HEIGHT * BLUR_BLOCK_WIDTH / LANES) {
    const int column = index * LANES % BLUR_BLOCK_WIDTH;
    const int row = index * LANES / BLUR_BLOCK_WIDTH;
    const int x = block.left + column;
    const int y = block.top + row;
    if (x >= block.size.x || y >= block.size.y) continue;
    local const float* centre = &columns[row * BLUR_PITCH + BLUR_HALO + column];
    floatv sum = weights[0] * load_lanes(centre);
#pragma unroll
    for (int tap_index = 1; tap_index <= radius; ++tap_index)
      sum += weights[tap_index] * (load_lanes(centre - tap_index) + load_lanes(centre + tap_index));
    store_in_row(sum, block.output + y * block.size.x, x, block.size.x);
    if (block.decimated_output && y % 2 == 0)
      store_even_columns(sum, block.decimated_output + y / 2 * divide_round_up(block.size.x, 2), x, block.size.x);
  }
}

// `radius` is a constant, so the loops unroll and the weights stay in registers.
INLINE void blur_block(BlurBlock block, global const BlurTaps* taps, const int radius, local float* columns) {
  float weights[BLUR_HALO];
#pragma unroll
  for (int tap_index = 0; tap_index <= radius; ++tap_index) weights[tap_index] = taps->weight[tap_index];
  blur_vertically(block, weights, radius, columns);
  local_barrier();
  replicate_edges(block, radius, columns);
  local_barrier();
  blur_horizontally(block, weights, radius, columns);
}

// Work-groups: block columns, block rows, frames x Gaussians. The Gaussian with twice the sigma of the first is
// decimated into the next octave's base, unless `next_plane` is empty.
kernel void blur_octave(global const float* bases, Plane base_plane, global const BlurTaps* restrict all_taps,
                        int first_taps, global float* restrict gaussians, Plane plane, global float* next_bases,
                        Plane next_plane) {
  local float columns[BLUR_BLOCK_HEIGHT * BLUR_PITCH];
  const int frame_index = get_group_id(2) / GAUSSIANS_PER_OCTAVE;
  const int scale = get_group_id(2) % GAUSSIANS_PER_OCTAVE;
  const BlurBlock block = {
      GET_IMAGE(bases, base_plane, frame_index),
      GET_IMAGE(gaussians, plane, frame_index) + scale * plane.width * plane.height,
      scale == SCALES_PER_OCTAVE && next_plane.width > 0 ? GET_IMAGE(next_bases, next_plane, frame_index) : 0,
      GET_PLANE_SIZE(plane),
      get_group_id(0) * BLUR_BLOCK_WIDTH,
      get_group_id(1) * BLUR_BLOCK_HEIGHT};
  global const BlurTaps* taps = all_taps + first_taps + scale;
  if (taps->radius <= 5) {
    blur_block(block, taps, 5, columns);
  } else if (taps->radius <= 9) {
    blur_block(block, taps, 9, columns);
  } else if (taps->radius <= 12) {
    blur_block(block, taps, 12, columns);
  } else {
    blur_block(block, taps, BLUR_HALO - 1, columns);
  }
}
