// One pyramid level: a difference of Gaussians (narrow minus wide), by normalised convolution over the valid pixels.

enum { BAND_HALO = LANES > WIDE_RADIUS ? LANES : WIDE_RADIUS, BAND_PITCH = BAND_BLOCK_WIDTH + 2 * BAND_HALO };
enum { NARROW_SUM, NARROW_WEIGHT, WIDE_SUM, WIDE_WEIGHT, BAND_TERM_COUNT };

// Vertical pass at column `x`, for all rows of a block together, so that each pixel is read once.
INLINE void blur_band_columns(global const float* image, Plane plane, int x, int top, const BandTaps* taps,
                              floatv terms[BAND_TERM_COUNT][BAND_BLOCK_HEIGHT]) {
#pragma unroll
  for (int index = 0; index < BAND_TERM_COUNT * BAND_BLOCK_HEIGHT; ++index)
    terms[index / BAND_BLOCK_HEIGHT][index % BAND_BLOCK_HEIGHT] = 0;
  if (x < 0 || x >= plane.width) return;
#pragma unroll
  for (int row_offset = -WIDE_RADIUS; row_offset < BAND_BLOCK_HEIGHT + WIDE_RADIUS; ++row_offset) {
    const int y = clamp(top + row_offset, 0, plane.height - 1);
    const floatv pixel = load_lanes(image + y * plane.width + x);
    const intv is_valid = pixel == pixel && get_lane_indices() < (y == top + row_offset ? plane.width - x : 0);
    const floatv value = is_valid ? pixel : (floatv)0;
    const floatv validity = is_valid ? (floatv)1 : (floatv)0;
#pragma unroll
    for (int row = 0; row < BAND_BLOCK_HEIGHT; ++row) {
      const int tap_index = row_offset < row ? row - row_offset : row_offset - row;
      if (tap_index > WIDE_RADIUS) continue;
      terms[WIDE_SUM][row] += taps->wide[tap_index] * value;
      terms[WIDE_WEIGHT][row] += taps->wide[tap_index] * validity;
      if (tap_index > NARROW_RADIUS) continue;
      terms[NARROW_SUM][row] += taps->narrow[tap_index] * value;
      terms[NARROW_WEIGHT][row] += taps->narrow[tap_index] * validity;
    }
  }
}

INLINE floatv blur_band_row(local const float* centre, const float* taps, int radius) {
  floatv sum = taps[0] * load_lanes(centre);
#pragma unroll
  for (int offset = 1; offset <= WIDE_RADIUS; ++offset) {
    if (offset <= radius) sum += taps[offset] * (load_lanes(centre - offset) + load_lanes(centre + offset));
  }
  return sum;
}

// Work-groups: block columns, block rows, frames. Also writes the next level's image unless `next_plane` is empty, and
// SIFT's input, with invalid pixels filled in, unless `smoothed_plane` is empty.
kernel void filter_band_pass(global float* images, Plane plane, Plane next_plane, BandTaps taps,
                             global float* restrict bands, global float* restrict smoothed_images,
                             Plane smoothed_plane) {
  local float columns[BAND_TERM_COUNT][BAND_BLOCK_HEIGHT * BAND_PITCH];
  const int frame_index = get_group_id(2);
  const int left = get_group_id(0) * BAND_BLOCK_WIDTH;
  const int top = get_group_id(1) * BAND_BLOCK_HEIGHT;
  FOR_EACH_IN_GROUP(index, BAND_PITCH / LANES) {
    floatv terms[BAND_TERM_COUNT][BAND_BLOCK_HEIGHT];
    blur_band_columns(GET_IMAGE(images, plane, frame_index), plane, left - BAND_HALO + index * LANES, top, &taps,
                      terms);
#pragma unroll
    for (int term_index = 0; term_index < BAND_TERM_COUNT * BAND_BLOCK_HEIGHT; ++term_index) {
      store_lanes(
          terms[term_index / BAND_BLOCK_HEIGHT][term_index % BAND_BLOCK_HEIGHT],
          &columns[term_index / BAND_BLOCK_HEIGHT][term_index % BAND_BLOCK_HEIGHT * BAND_PITCH + index * LANES]);
    }
  }
  local_barrier();
  FOR_EACH_IN_GROUP(index, BAND_BLOCK_HEIGHT * BAND_BLOCK_WIDTH / LANES) {
    const int x = left + index * LANES % BAND_BLOCK_WIDTH;
    const int y = top + index * LANES / BAND_BLOCK_WIDTH;
    if (x >= plane.width || y >= plane.height) continue;
    const int pixel_index = (y - top) * BAND_PITCH + BAND_HALO + x - left;
    const floatv narrow_weight = blur_band_row(&columns[NARROW_WEIGHT][pixel_index], taps.narrow, NARROW_RADIUS);
    const floatv wide_weight = blur_band_row(&columns[WIDE_WEIGHT][pixel_index], taps.wide, WIDE_RADIUS);
    const floatv narrow = blur_band_row(&columns[NARROW_SUM][pixel_index], taps.narrow, NARROW_RADIUS) / narrow_weight;
    const floatv wide = blur_band_row(&columns[WIDE_SUM][pixel_index], taps.wide, WIDE_RADIUS) / wide_weight;
    // Near an edge the filters are asymmetric, and would create a feature that does not move with the sample.
    const floatv band = narrow_weight > 0.5f && wide_weight > 0.78f ? narrow - wide : (floatv)NAN;
    store_in_row(band, GET_IMAGE(bands, plane, frame_index) + y * plane.width, x, plane.width);
    if (smoothed_plane.width > 0) {
      const floatv filled = narrow_weight > 0.05f ? narrow : wide_weight > 0 ? wide : (floatv)0.5f;
      store_in_row(filled, GET_IMAGE(smoothed_images, smoothed_plane, frame_index) + y * plane.width, x, plane.width);
    }
    if (next_plane.width > 0 && y % 2 == 0) {
      store_even_columns(narrow_weight > 0.6f ? narrow : (floatv)NAN,
                         GET_IMAGE(images, next_plane, frame_index) + y / 2 * next_plane.width, x, plane.width);
    }
  }
}
