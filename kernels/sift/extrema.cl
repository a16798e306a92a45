// Extrema of the difference of Gaussians (DoG), which is computed on demand and never stored.

#define MIN_CONTRAST 0.004f  // as a fraction of the intensity range
#define MAX_CURVATURE_RATIO 10.0f
enum { KEYPOINT_BORDER = 4 };

INLINE float compute_dog(global const float* gaussian, int scale_stride) {
  return gaussian[scale_stride] - gaussian[0];
}

INLINE bool is_extremum(global const float* gaussian, int width, int scale_stride) {
  const float value = compute_dog(gaussian, scale_stride);
  const float polarity = value > 0 ? 1 : -1;
  // No early exit, so that the latencies of the reads overlap.
  bool is_extreme = true;
#pragma unroll
  for (int index = 0; index < 27; ++index) {
    const int offset = (index / 9 - 1) * scale_stride + (index / 3 % 3 - 1) * width + index % 3 - 1;
    is_extreme &= polarity * (compute_dog(gaussian + offset, scale_stride) - value) <= 0;
  }
  return is_extreme;
}

// Fits a quadratic to the DoG. Returns the extremum's offset in x, y and scale, and its contrast (w), which is 0 for an
// edge response or an offset of 1 or more.
INLINE float4 refine_extremum(global const float* gaussian, int width, int scale_stride) {
#define DOG(x, y, s) compute_dog(gaussian + (x) + (y) * width + (s) * scale_stride, scale_stride)
  const float value = DOG(0, 0, 0);
  const float3 gradient =
      0.5f * (float3)(DOG(1, 0, 0) - DOG(-1, 0, 0), DOG(0, 1, 0) - DOG(0, -1, 0), DOG(0, 0, 1) - DOG(0, 0, -1));
  const float xx = DOG(1, 0, 0) + DOG(-1, 0, 0) - 2 * value;
  const float yy = DOG(0, 1, 0) + DOG(0, -1, 0) - 2 * value;
  const float ss = DOG(0, 0, 1) + DOG(0, 0, -1) - 2 * value;
  const float xy = 0.25f * (DOG(1, 1, 0) - DOG(-1, 1, 0) - DOG(1, -1, 0) + DOG(-1, -1, 0));
  const float xs = 0.25f * (DOG(1, 0, 1) - DOG(-1, 0, 1) - DOG(1, 0, -1) + DOG(-1, 0, -1));
  const float ys = 0.25f * (DOG(0, 1, 1) - DOG(0, -1, 1) - DOG(0, 1, -1) + DOG(0, -1, -1));
#undef DOG
  const float3 hessian_row_x = (float3)(xx, xy, xs);
  const float3 hessian_row_y = (float3)(xy, yy, ys);
  const float3 hessian_row_s = (float3)(xs, ys, ss);
  const float3 offset =
      -(gradient.x * cross(hessian_row_y, hessian_row_s) + gradient.y * cross(hessian_row_s, hessian_row_x) +
        gradient.z * cross(hessian_row_x, hessian_row_y)) /
      dot(hessian_row_x, cross(hessian_row_y, hessian_row_s));
  const bool passes_edge_test = MAX_CURVATURE_RATIO * (xx + yy) * (xx + yy) <
                                (MAX_CURVATURE_RATIO + 1) * (MAX_CURVATURE_RATIO + 1) * (xx * yy - xy * xy);
  const bool is_near = fabs(offset.x) < 1 && fabs(offset.y) < 1 && fabs(offset.z) < 1;
  return (float4)(offset, passes_edge_test && is_near ? fabs(value + 0.5f * dot(gradient, offset)) : 0);
}

INLINE float scale_to_sigma(float scale) { return get_base_sigma() * exp2(scale / SCALES_PER_OCTAVE); }

// The edge of a mask would be a feature with zero shift.
INLINE bool is_neighbourhood_valid(global const float* band, Plane plane, int x, int y, int radius) {
  float sum = 0;
#pragma unroll
  for (int index = 0; index < 9; ++index) {
    const int column = clamp(x + (index % 3 - 1) * radius, KEYPOINT_BORDER, plane.width - 1 - KEYPOINT_BORDER);
    const int row = clamp(y + (index / 3 - 1) * radius, KEYPOINT_BORDER, plane.height - 1 - KEYPOINT_BORDER);
    sum += band[row * plane.width + column];
  }
  return !isnan(sum);
}

// Entries compare by `contrast`. The low byte holds `scale` and the position within the cell.
INLINE uint pack_cell_entry(float contrast, int scale, int x, int y) {
  return (as_uint(contrast) & ~0xffU) | scale << 6 | y % KEYPOINT_CELL_SIZE << 3 | x % KEYPOINT_CELL_SIZE;
}

// Pre-filter: the lanes that are extreme along scale, x and y. They are few enough for the scalar 26-neighbour test.
INLINE intv find_extremum_candidates(global const float* gaussian, int width, int scale_stride, floatv below,
                                     floatv value, floatv above) {
  const floatv polarity = value > 0 ? (floatv)1 : (floatv)-1;
  intv is_candidate =
      polarity * value > 0.8f * MIN_CONTRAST && polarity * (value - below) >= 0 && polarity * (value - above) >= 0;
  if (!any_lane(is_candidate)) return is_candidate;
  const int offsets[4] = {-1, 1, -width, width};
#pragma unroll
  for (int index = 0; index < 4; ++index) {
    const floatv neighbour =
        load_lanes(gaussian + offsets[index] + scale_stride) - load_lanes(gaussian + offsets[index]);
    is_candidate &= polarity * (value - neighbour) >= 0;
  }
  return is_candidate;
}

// Work-groups: 1, rows, frames. `cells` must be zero on entry.
kernel void find_extrema(global const float* restrict gaussians, Octaves octaves, int octave_index,
                         global const float* restrict bands, Plane band_plane, global uint* cells) {
  const Plane plane = octaves.octave[octave_index].plane;
  const int frame_index = get_group_id(2);
  const int scale_stride = plane.width * plane.height;
  const int y = KEYPOINT_BORDER + get_group_id(1);
  if (y >= plane.height - KEYPOINT_BORDER) return;
  global const float* row = GET_IMAGE(gaussians, plane, frame_index) + y * plane.width;
  global uint* cell_row = cells + frame_index * octaves.cell_count + octaves.octave[octave_index].first_cell +
                          y / KEYPOINT_CELL_SIZE * divide_round_up(plane.width, KEYPOINT_CELL_SIZE);
  // Lanes past the border read into the next row, which exists.
  for (int x = KEYPOINT_BORDER + LOCAL_ID * LANES; x < plane.width - KEYPOINT_BORDER; x += GROUP_SIZE * LANES) {
    floatv differences[GAUSSIANS_PER_OCTAVE - 1];
#pragma unroll
    for (int scale = 0; scale < GAUSSIANS_PER_OCTAVE - 1; ++scale) {
      differences[scale] =
          load_lanes(row + x + (scale + 1) * scale_stride) - load_lanes(row + x + scale * scale_stride);
    }
#pragma unroll
    for (int scale = 1; scale <= SCALES_PER_OCTAVE; ++scale) {
      global const float* gaussian = row + scale * scale_stride;
      const intv is_candidate = find_extremum_candidates(
          gaussian + x, plane.width, scale_stride, differences[scale - 1], differences[scale], differences[scale + 1]);
      if (!any_lane(is_candidate)) continue;
      int lanes[LANES];
      store_lanes(is_candidate, lanes);
      for (int column = x; column < min(x + LANES, plane.width - KEYPOINT_BORDER); ++column) {
        if (!lanes[column - x] || !is_extremum(gaussian + column, plane.width, scale_stride)) continue;
        const float contrast = refine_extremum(gaussian + column, plane.width, scale_stride).w;
        if (!(contrast > MIN_CONTRAST)) continue;
        if (!is_neighbourhood_valid(GET_IMAGE(bands, band_plane, frame_index), band_plane, column << octave_index,
                                    y << octave_index, (2 + scale) << octave_index))
          continue;
        atomic_max(cell_row + column / KEYPOINT_CELL_SIZE, pack_cell_entry(contrast, scale, column, y));
      }
    }
  }
}
